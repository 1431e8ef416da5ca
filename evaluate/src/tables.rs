//! The comparison as a table: metrics down, systems across. It is printed as text, Markdown or LaTeX, and the report
//! shows the same cells.

use crate::metric::Metric;
use crate::scores::{Plan, Scores};
use crate::summary::{Comparison, Direction, Figure, Summary};

/// A figure, formatted.
pub struct Cell {
    pub value: String,
    /// With its brackets, or empty.
    pub interval: String,
    /// `best` for the best mean of several; `better`, `worse` or `unclear` for a difference; else empty.
    pub mark: &'static str,
}

impl Cell {
    pub fn mean(figure: &Figure, metric: &Metric) -> Self {
        Self::new(figure, |value| metric.format(value), "")
    }

    pub fn difference(figure: &Figure, metric: &Metric) -> Self {
        let mark = match figure.direction(metric) {
            Direction::Better => "better",
            Direction::Worse => "worse",
            Direction::Unclear => "unclear",
        };
        Self::new(figure, |value| metric.format_change(value), mark)
    }

    fn new(figure: &Figure, format: impl Fn(f64) -> String, mark: &'static str) -> Self {
        let interval = figure.ci95.map_or(String::new(), |(low, high)| format!("[{}, {}]", format(low), format(high)));
        Self { value: figure.mean.map_or("none".to_owned(), format), interval, mark }
    }
}

/// One metric on one set of utterances.
pub struct Line {
    pub label: String,
    /// How many utterances count, and how many don't.
    pub count: String,
    /// One for each system.
    pub means: Vec<Cell>,
    /// One for each system but the baseline.
    pub changes: Vec<Cell>,
}

impl Line {
    pub fn new(label: String, plan: &Plan, comparison: &Comparison, metric: &Metric) -> Self {
        let figures: Vec<&Figure> = plan.systems.iter().map(|system| comparison.mean(system, metric)).collect();
        let merit = |figure: &Figure| figure.mean.map(|mean| metric.merit(mean));
        let best = figures[..plan.judged().end].iter().filter_map(|figure| merit(figure)).reduce(f64::max);
        let all_alike = figures.iter().all(|figure| merit(figure) == best);
        let mark = |figure: &Figure| if !all_alike && merit(figure) == best { "best" } else { "" };
        let changes = plan.systems.iter().filter_map(|system| comparison.difference(system, &plan.systems[0], metric));
        let Figure { count, left_out, .. } = figures[0];
        Self {
            label,
            count: if *left_out == 0 { count.to_string() } else { format!("{count} ({left_out} left out)") },
            means: figures.iter().map(|figure| Cell { mark: mark(figure), ..Cell::mean(figure, metric) }).collect(),
            changes: changes.map(|figure| Cell::difference(figure, metric)).collect(),
        }
    }

    /// A line for each of the plan's metrics.
    pub fn all(plan: &Plan, comparison: &Comparison) -> Vec<Self> {
        plan.metrics.iter().map(|metric| Self::new(metric.heading(), plan, comparison, metric)).collect()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Text,
    Markdown,
    Latex,
}

/// For each family, a table of means and one of differences from the baseline.
pub fn render(all: &[Scores], summary: &Summary, style: Style) -> String {
    let mut text = String::new();
    for Scores { plan, .. } in all {
        let lines = Line::all(plan, &summary.overall);
        let title = format!("{}: means with 95% intervals", plan.title);
        text += &style.table(&title, &plan.systems, &lines, |line| &line.means);
        if plan.systems.len() > 1 {
            let title = format!("{}: paired differences from {}", plan.title, plan.systems[0]);
            text += &style.table(&title, &plan.systems[1..], &lines, |line| &line.changes);
        }
    }
    let variants = all.iter().flat_map(|scores| &scores.plan.metrics);
    let variants = variants.map(|metric| format!("{}: {} ({}).", metric.label, metric.variant, metric.implementation));
    let about = all.iter().map(|scores| &scores.plan.about).filter(|about| !about.is_empty());
    for note in
        about.chain(&summary.notes).cloned().chain([format!("Intervals: {}.", summary.intervals)]).chain(variants)
    {
        match style {
            Style::Text => {}
            Style::Markdown => text += &format!("- {}\n", style.escape(&note)),
            Style::Latex => text += &format!("% {}\n", Style::Text.escape(&note)),
        }
    }
    text
}

impl Style {
    fn table(self, title: &str, systems: &[String], lines: &[Line], cells: fn(&Line) -> &[Cell]) -> String {
        let header = ["Metric"].into_iter().chain(systems.iter().map(String::as_str)).chain(["Utterances"]);
        let mut rows: Vec<Vec<String>> = vec![header.map(|name| self.escape(name)).collect()];
        for line in lines {
            let figures = cells(line).iter().map(|cell| self.cell(cell));
            rows.push([self.escape(&line.label)].into_iter().chain(figures).chain([line.count.clone()]).collect());
        }
        let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
        let joined = |separator: &str| -> Vec<String> {
            let padded = |(column, text): (usize, &String)| match column {
                0 => format!("{text:<0$}", width(column)),
                _ => format!("{text:>0$}", width(column)),
            };
            rows.iter().map(|row| row.iter().enumerate().map(padded).collect::<Vec<_>>().join(separator)).collect()
        };
        let (title, right) = (self.escape(title), systems.len() + 1);
        match self {
            Self::Text => format!("{title}\n{}\n\n", joined("   ").join("\n")),
            Self::Markdown => {
                let rows = joined(" | ");
                format!(
                    "{title}\n\n| {} |\n|:--|{}\n| {} |\n\n",
                    rows[0],
                    "--:|".repeat(right),
                    rows[1..].join(" |\n| ")
                )
            }
            Self::Latex => {
                let rows = joined(" & ");
                format!(
                    "% Needs \\usepackage{{booktabs}}\n\\begin{{table}}\n\\centering\n\\caption{{{title}}}\n\
                     \\begin{{tabular}}{{l{}}}\n\\toprule\n{} \\\\\n\\midrule\n{} \\\\\n\\bottomrule\n\
                     \\end{{tabular}}\n\\end{{table}}\n\n",
                    "r".repeat(right),
                    rows[0],
                    rows[1..].join(" \\\\\n")
                )
            }
        }
    }

    fn cell(self, Cell { value, interval, mark }: &Cell) -> String {
        let text = match (self, *mark == "best") {
            (Self::Markdown, true) => format!("**{value}** {interval}"),
            (Self::Latex, true) => format!("\\textbf{{{value}}} {{\\scriptsize {interval}}}"),
            (Self::Latex, false) => format!("{value} {{\\scriptsize {interval}}}"),
            _ => format!("{value} {interval}"),
        };
        if self == Self::Latex { text.replace('-', "$-$") } else { text.trim_end().to_owned() }
    }

    /// Makes users' text stand for itself.
    fn escape(self, text: &str) -> String {
        let escaped = text.chars().map(|character| match (self, character) {
            _ if character.is_control() => " ".to_owned(),
            (Self::Markdown, '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '|' | '$' | '&' | '~')
            | (Self::Latex, '&' | '%' | '$' | '#' | '_' | '{' | '}') => format!("\\{character}"),
            (Self::Latex, '\\') => "\\textbackslash{}".to_owned(),
            (Self::Latex, '~') => "\\textasciitilde{}".to_owned(),
            (Self::Latex, '^') => "\\textasciicircum{}".to_owned(),
            (Self::Latex, '<' | '>' | '|') => format!("${character}$"),
            _ => character.to_string(),
        });
        escaped.collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_stay_text_in_markdown_and_latex() {
        let name = "a_b|<i>$5%\\\n";
        assert_eq!(Style::Markdown.escape(name), r"a\_b\|\<i\>\$5%\\ ");
        assert_eq!(Style::Latex.escape(name), r"a\_b$|$$<$i$>$\$5\%\textbackslash{} ");
    }
}

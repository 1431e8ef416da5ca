//! The comparison as tables with a row for each system. They are printed as text, Markdown or LaTeX, and the report shows
//! the same cells.

use crate::metric::Metric;
use crate::scores::{CLEAN, Scores};
use crate::summary::{Comparison, Direction, Figure, Summary};

/// As many metrics as fit across a page with their intervals.
const METRICS_A_TABLE: usize = 3;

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
        let mut cell = Self::new(figure, |value| metric.format(value), "");
        cell.value.extend(figure.seed_sd.map(|deviation| format!(" ± {}", metric.format(deviation))));
        cell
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
    /// One for each entry of the lineup.
    pub means: Vec<Cell>,
    /// One for each entry after the one that they are compared with.
    pub changes: Vec<Cell>,
}

impl Line {
    /// With the changes from the lineup's entry number `against`.
    pub fn new(label: String, scores: &Scores, comparison: &Comparison, metric: &Metric, against: usize) -> Self {
        let names: Vec<&str> = scores.lineup.iter().map(|entry| entry.name.as_str()).collect();
        let figures: Vec<&Figure> = names.iter().map(|name| comparison.mean(name, metric)).collect();
        // The input loses none of its own speech, and a baseline of the right length inserts no label.
        let cannot_err = figures[0].mean == Some(0.0) && metric.higher_is_better == Some(false);
        let merit = |place: usize| {
            let competes = names[place] != CLEAN && !(place == 0 && cannot_err);
            figures[place].mean.filter(|_| competes).map(|mean| metric.merit(mean))
        };
        let merits: Vec<f64> = (0..names.len()).filter_map(merit).collect();
        let best = merits.iter().copied().reduce(f64::max).filter(|best| merits.iter().any(|merit| merit != best));
        let mean = |place: usize| Cell {
            mark: if best.is_some() && merit(place) == best { "best" } else { "" },
            ..Cell::mean(figures[place], metric)
        };
        let change = |name: &&str| {
            let cell = Cell::difference(comparison.difference(name, names[against], metric)?, metric);
            Some(if against == 0 && cannot_err { Cell { mark: "unclear", ..cell } } else { cell })
        };
        let Figure { count, left_out, .. } = figures[0];
        Self {
            label,
            count: if *left_out == 0 { count.to_string() } else { format!("{count} ({left_out} left out)") },
            means: (0..names.len()).map(mean).collect(),
            changes: names[against + 1..].iter().filter_map(change).collect(),
        }
    }

    /// A line for each of the plan's metrics, the most telling first.
    pub fn all(scores: &Scores, comparison: &Comparison, against: usize) -> Vec<Self> {
        let line = |metric: &Metric| Self::new(metric.heading(), scores, comparison, metric, against);
        scores.plan.ranking_metrics().map(line).collect()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Text,
    Markdown,
    Latex,
}

/// For each family, the means and their differences from the baseline and from the shipped model.
pub fn render(all: &[Scores], summary: &Summary, style: Style) -> String {
    let mut text = String::new();
    for scores in all {
        let (title, names) = (scores.plan.title, Vec::from_iter(scores.lineup.iter().map(|entry| entry.name.as_str())));
        let has_seeds = scores.lineup.len() < scores.plan.systems.len();
        let spread = if has_seeds { ", their standard deviation over seeds," } else { "" };
        for lines in Line::all(scores, &summary.overall, 0).chunks(METRICS_A_TABLE) {
            text +=
                &style.table(&format!("{title}: means{spread} and 95% intervals"), &names, lines, |line| &line.means);
        }
        for against in 0..scores.plan.judged().start {
            let title = format!("{title}: paired differences from {}", names[against]);
            for lines in Line::all(scores, &summary.overall, against).chunks(METRICS_A_TABLE) {
                text += &style.table(&title, &names[against + 1..], lines, |line| &line.changes);
            }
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
    fn table(self, title: &str, systems: &[&str], lines: &[Line], cells: fn(&Line) -> &[Cell]) -> String {
        let row = |name: &str, of_line: &dyn Fn(&Line) -> String| -> Vec<String> {
            [self.escape(name)].into_iter().chain(lines.iter().map(of_line)).collect()
        };
        let mut rows = vec![row("System", &|line| self.escape(&line.label))];
        rows.extend(systems.iter().enumerate().map(|(place, name)| row(name, &|line| self.cell(&cells(line)[place]))));
        rows.push(row("Utterances", &|line| line.count.clone()));
        let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
        let joined = |separator: &str| -> Vec<String> {
            let padded = |(column, text): (usize, &String)| match column {
                0 => format!("{text:<0$}", width(column)),
                _ => format!("{text:>0$}", width(column)),
            };
            rows.iter().map(|row| row.iter().enumerate().map(padded).collect::<Vec<_>>().join(separator)).collect()
        };
        let (title, right) = (self.escape(title), lines.len());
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
                    "% Needs \\usepackage{{booktabs}}\n\\begin{{table}}[!htbp]\n\\centering\\footnotesize\n\\caption{{{title}}}\n\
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
        if self == Self::Latex { text.replace('-', "$-$").replace('±', "$\\pm$") } else { text.trim_end().to_owned() }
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
            // After a row's end, LaTeX would take these for its arguments.
            (Self::Latex, '[' | '*') => format!("{{{character}}}"),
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

//! Small SVG charts. Colours are only labels here: the page's style sheet gives each its light and dark value.

use std::ops::Range;

use anyhow::Result;
use plotters::coord::Shift;
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

/// plotters rounds to whole units, so charts are drawn three times as large as they are shown.
const WIDTH: u32 = 1080;
const HEIGHT: u32 = 690;
const FONT: (&str, u32) = ("sans-serif", 40);
const AXIS_ROOM: u32 = 120;
const Y_TICKS: usize = 7;
const LONGEST_LABEL_CHARS: usize = 15;
/// A generous width of one character in that font.
const CHARACTER_WIDTH: u32 = 25;
const GRID: RGBColor = RGBColor(1, 0, 0);
const GUIDE: RGBColor = RGBColor(2, 0, 0);

type Plot<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;

/// A chart under its title.
pub struct Chart {
    pub title: String,
    /// Markup in which all text is escaped.
    pub svg: String,
}

/// Points in one of the style sheet's colours.
pub struct Series {
    pub colour: usize,
    /// A curve that is only the background to another.
    pub is_faint: bool,
    pub points: Vec<(f64, f64)>,
}

/// A value with its lower and upper bound.
pub type Interval = (f64, f64, f64);

fn colour(index: usize) -> RGBColor {
    RGBColor(0, 0, index as u8)
}

impl Chart {
    /// Curves, and perhaps an upright guide at one x.
    pub fn lines(title: String, x_label: &str, series: &[Series], guide_x: Option<f64>) -> Result<Self> {
        let points = || series.iter().flat_map(|series| &series.points);
        let (x, y) = (span(points().map(|point| point.0)), span(points().map(|point| point.1)));
        Self::draw(title, HEIGHT, |root| {
            let mut plot = axes(root, (x.clone(), x_label), y.clone(), tick_room(&y), Y_TICKS)?;
            let guide = guide_x.filter(|at| x.contains(at)).map(|at| [(at, y.start), (at, y.end)]);
            plot.draw_series(guide.map(|ends| PathElement::new(ends, GUIDE.stroke_width(3))))?;
            for Series { colour: index, is_faint, points } in series {
                let stroke = colour(*index).mix(if *is_faint { 0.4 } else { 1.0 }).stroke_width(5);
                plot.draw_series(LineSeries::new(points.iter().copied(), stroke))?;
                if points.len() <= 20 && !is_faint {
                    plot.draw_series(points.iter().map(|&point| Circle::new(point, 8, colour(*index).filled())))?;
                }
            }
            Ok(())
        })
    }

    /// Dots on equal axes, with the diagonal.
    pub fn scatter(title: String, x_label: &str, series: &[Series]) -> Result<Self> {
        let both = span(series.iter().flat_map(|series| &series.points).flat_map(|&(x, y)| [x, y]));
        Self::draw(title, HEIGHT, |root| {
            let mut plot = axes(root, (both.clone(), x_label), both.clone(), tick_room(&both), Y_TICKS)?;
            plot.draw_series([PathElement::new(
                [(both.start, both.start), (both.end, both.end)],
                GUIDE.stroke_width(3),
            )])?;
            for Series { colour: index, points, .. } in series {
                plot.draw_series(points.iter().map(|&point| Circle::new(point, 8, colour(*index).mix(0.7).filled())))?;
            }
            Ok(())
        })
    }

    /// A labelled row for each group, with a dot and a bar in each of the `colours`.
    pub fn intervals(
        title: String,
        x_label: &str,
        colours: &[usize],
        rows: &[(&str, Vec<Option<Interval>>)],
    ) -> Result<Self> {
        let x =
            span(rows.iter().flat_map(|row| row.1.iter().flatten()).flat_map(|&(value, low, high)| [value, low, high]));
        let series = rows.iter().map(|row| row.1.len()).max().unwrap_or(1);
        let height = HEIGHT.max(AXIS_ROOM + (rows.len() * (36 + 20 * series)) as u32);
        let labels: Vec<String> = rows.iter().map(|row| shortened(row.0)).collect();
        let label_room =
            40 + CHARACTER_WIDTH * labels.iter().map(|label| label.chars().count()).max().unwrap_or(0) as u32;
        Self::draw(title, height, |root| {
            let mut plot = axes(root, (x.clone(), x_label), -(rows.len() as f64)..0.0, label_room, 0)?;
            let font = TextStyle::from(FONT).pos(Pos::new(HPos::Right, VPos::Center));
            for (row, (label, (_, intervals))) in labels.iter().zip(rows).enumerate() {
                let top = -(row as f64);
                let (left, middle) = plot.backend_coord(&(x.start, top - 0.5));
                root.draw_text(label, &font, (left - 16, middle))?;
                plot.draw_series([PathElement::new([(x.start, top), (x.end, top)], GRID.stroke_width(3))])?;
                for (index, interval) in intervals.iter().enumerate() {
                    let Some((value, low, high)) = *interval else { continue };
                    let y = top - (index + 1) as f64 / (series + 1) as f64;
                    plot.draw_series([PathElement::new(
                        [(low, y), (high, y)],
                        colour(colours[index]).stroke_width(5),
                    )])?;
                    plot.draw_series([Circle::new((value, y), 11, colour(colours[index]).filled())])?;
                }
            }
            Ok(())
        })
    }

    fn draw(
        title: String,
        height: u32,
        paint: impl FnOnce(&DrawingArea<SVGBackend, Shift>) -> Result<()>,
    ) -> Result<Self> {
        let mut svg = String::new();
        {
            let root = SVGBackend::with_string(&mut svg, (WIDTH, height)).into_drawing_area();
            paint(&root)?;
            root.present()?;
        }
        Ok(Self { title, svg })
    }
}

fn axes<'a, 'b>(
    root: &'a DrawingArea<SVGBackend<'b>, Shift>,
    (x, x_label): (Range<f64>, &str),
    y: Range<f64>,
    left_room: u32,
    y_ticks: usize,
) -> Result<Plot<'a, 'b>> {
    let mut builder = ChartBuilder::on(root);
    builder
        .margin_top(20)
        .margin_right(3 * CHARACTER_WIDTH)
        .x_label_area_size(AXIS_ROOM - 10)
        .y_label_area_size(left_room);
    let mut plot = builder.build_cartesian_2d(x, y)?;
    plot.configure_mesh()
        .x_labels(6)
        .y_labels(y_ticks)
        .x_label_formatter(&tick)
        .y_label_formatter(&tick)
        .x_desc(x_label)
        .max_light_lines(0)
        .set_all_tick_mark_size(10)
        .bold_line_style(GRID.stroke_width(3))
        .axis_style(GRID.stroke_width(3))
        .label_style(FONT)
        .draw()?;
    Ok(plot)
}

/// The room to the left of an axis that its longest label needs.
fn tick_room(range: &Range<f64>) -> u32 {
    let ticks = RangedCoordf64::from(range.clone()).key_points(Y_TICKS);
    40 + CHARACTER_WIDTH * ticks.iter().map(|value| tick(value).len()).max().unwrap_or(0) as u32
}

fn tick(value: &f64) -> String {
    match value.abs() {
        size if size < 1e-12 => "0".to_owned(),
        size if !(1e-3..1e6).contains(&size) => format!("{value:.1e}"),
        _ => format!("{value:.6}").trim_end_matches('0').trim_end_matches('.').to_owned(),
    }
}

/// A range that holds the values with a margin, and is never empty.
fn span(values: impl Iterator<Item = f64>) -> Range<f64> {
    let bounds = values.map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
    let (low, high) = bounds.unwrap_or((0.0, 1.0));
    let margin = (0.05 * (high - low)).max(1e-3 * high.abs()).max(1e-9);
    low - margin..high + margin
}

fn shortened(label: &str) -> String {
    if label.chars().count() <= LONGEST_LABEL_CHARS {
        return label.to_owned();
    }
    label.chars().take(LONGEST_LABEL_CHARS - 1).chain(['…']).collect()
}

//! The report's drawings, as inline SVG.

use itertools::Itertools;
use maud::{Markup, html};

use crate::evaluate::{Outcome, Summary};

const LENGTH_GROUPS: usize = 5;

/// An accuracy with its interval and the majority baseline, on an axis from `low` to `high`.
pub(super) fn interval(summary: &Summary, (low, high): (f64, f64)) -> Markup {
    let x = |value: f64| format!("{:.1}", 5.0 + 170.0 * (value - low) / (high - low).max(1e-9));
    html! {
        svg width="180" height="14" role="img" style="max-width:none" {
            @if (low..=high).contains(&summary.majority) {
                line.guide x1=(x(summary.majority)) x2=(x(summary.majority)) y1="0" y2="14" {}
            }
            line.bar x1=(x(summary.interval.0)) x2=(x(summary.interval.1)) y1="7" y2="7" {}
            circle.mark cx=(x(summary.accuracy)) cy="7" r="3.5" {}
        }
    }
}

struct Point {
    /// From 0 to 1.
    across: f64,
    accuracy: f64,
    radius: f64,
    tooltip: String,
}

/// Accuracy against anything from 0 to 1.
fn plot(title: &str, ticks: &[(f64, String)], points: &[Point], with_diagonal: bool) -> Markup {
    let x = |value: f64| format!("{:.1}", 40.0 + 240.0 * value);
    let y = |value: f64| format!("{:.1}", 190.0 - 180.0 * value);
    let line = points.iter().map(|point| format!("{},{}", x(point.across), y(point.accuracy))).join(" ");
    html! {
        svg viewBox="0 0 300 228" width="340" role="img" aria-label=(title) {
            @for step in 0..=4 {
                @let level = f64::from(step) / 4.0;
                line.axis x1="40" x2="280" y1=(y(level)) y2=(y(level)) {}
                text x="34" y=(y(level - 0.02)) text-anchor="end" { (25 * step) "%" }
            }
            @for (at, label) in ticks { text x=(x(*at)) y="205" text-anchor="middle" { (label) } }
            text x="160" y="222" text-anchor="middle" { (title) }
            @if with_diagonal { line.guide x1=(x(0.0)) y1=(y(0.0)) x2=(x(1.0)) y2=(y(1.0)) {} }
            polyline.bar points=(line) {}
            @for point in points {
                circle.mark cx=(x(point.across)) cy=(y(point.accuracy)) r=(format!("{:.1}", point.radius)) {
                    title { (point.tooltip) }
                }
            }
        }
    }
}

pub(super) fn calibration(outcome: &Outcome) -> Markup {
    let point = |(count, confidence, accuracy)| Point {
        across: confidence,
        accuracy,
        radius: 2.0 + 6.0 * (count as f64 / outcome.verdicts.len() as f64).sqrt(),
        tooltip: format!("{count} documents"),
    };
    let ticks = [0, 25, 50, 75, 100].map(|percent| (f64::from(percent) / 100.0, format!("{percent}%")));
    plot("confidence", &ticks, &outcome.calibration_bins().into_iter().map(point).collect_vec(), true)
}

/// Documents are put in equally large groups, each shown at its median size.
pub(super) fn by_length(outcome: &Outcome) -> Markup {
    let sorted = outcome.verdicts.iter().sorted_by_key(|verdict| verdict.bytes).collect_vec();
    let group_size = sorted.len().div_ceil(LENGTH_GROUPS).max(1);
    let mut ticks = Vec::new();
    let mut points = Vec::new();
    for (index, group) in sorted.chunks(group_size).enumerate() {
        let across = (index as f64 + 0.5) / LENGTH_GROUPS as f64;
        let right = group.iter().filter(|verdict| verdict.is_right()).count();
        ticks.push((across, group[group.len() / 2].bytes.to_string()));
        points.push(Point {
            across,
            accuracy: right as f64 / group.len() as f64,
            radius: 4.0,
            tooltip: format!("{right} of {}", group.len()),
        });
    }
    plot("median size in bytes, without spaces", &ticks, &points, false)
}

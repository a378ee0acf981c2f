//! Printing one workload's results.

use clap::ValueEnum;
use serde_json::json;

use crate::contenders::Contender;
use crate::figures::{Figures, Measure};
use crate::workloads::Workload;

const OURS: [Contender; 2] = [Contender::Muster, Contender::MusterRenet];

pub fn print_json(workload: Workload, results: &[(Contender, Figures)]) {
    for (contender, figures) in results {
        let mut line = json!({ "contender": name(contender), "workload": name(&workload) });
        for (measure, value) in figures {
            line[measure.names().0] = json!((value * 100.0).round() / 100.0);
        }
        println!("{line}");
    }
}

/// A column for each contender, and a row for each measure.
pub fn print_table(workload: Workload, results: &[(Contender, Figures)]) {
    let print_row = |label: &str, cells: Vec<String>, ratios: [String; 2]| {
        let cells: String = cells.iter().map(|cell| format!("{cell:>14}")).collect();
        println!("{label:<28}{cells}{:>15}{:>21}", ratios[0], ratios[1]);
    };
    let contenders = results
        .iter()
        .map(|(contender, _)| name(contender))
        .collect();
    print_row(
        &name(&workload),
        contenders,
        OURS.map(|ours| format!("peer / {}", name(&ours))),
    );
    for &measure in results[0].1.keys() {
        let values = results
            .iter()
            .map(|(_, figures)| format!("{:.1}", figures[&measure]))
            .collect();
        let ratios = OURS.map(|ours| {
            advantage(ours, measure, results).map_or("-".into(), |ratio| format!("{ratio:.2}"))
        });
        print_row(&format!("  {}", measure.names().1), values, ratios);
    }
    println!();
}

/// How many times Muster's figure goes into the better peer's, if both ran and both are above zero.
fn advantage(ours: Contender, measure: Measure, results: &[(Contender, Figures)]) -> Option<f64> {
    let best_of = |is_wanted: &dyn Fn(Contender) -> bool| {
        let wanted = results
            .iter()
            .filter(|(contender, _)| is_wanted(*contender));
        wanted
            .map(|(_, figures)| figures[&measure])
            .min_by(f64::total_cmp)
            .filter(|best| *best > 0.0)
    };
    Some(best_of(&Contender::is_peer)? / best_of(&|contender| contender == ours)?)
}

fn name(value: &impl ValueEnum) -> String {
    value
        .to_possible_value()
        .expect("no variant is skipped")
        .get_name()
        .into()
}

use basemint_compare::audit::Margin;
use serde::Serialize;
use serde_json::json;

use crate::cli::Context;
use crate::cli::sweep::Sweep;
use crate::error::{Error, Exit, Result};
use crate::review::audit::{ignored_text, margins};
use crate::terminal::numbers::{brief, share};

/// List the quantities in which a large change would pass unnoticed
///
/// For each quantity it works out the share by which all its values could grow at once and still pass. Where several
/// lists share a key, it reports the one with the smallest values. The usual cause is an `atol` that is large beside
/// the values.
///
/// It reads the committed files, and so needs no store. It exits 1 if it lists any quantity. For an ensemble, it
/// gives the shift that each test catches 19 times in 20.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  basemint audit --threshold 0.1%")]
pub struct Args {
    #[command(flatten)]
    sweep: Sweep,
    /// List the quantities that could change by more than this
    ///
    /// Give a percentage, or a share as for `rtol`.
    #[arg(long, value_name = "SIZE", default_value = "1%", value_parser = threshold)]
    threshold: f64,
    /// Read the native files too
    #[arg(long)]
    native: bool,
    /// Show every quantity, and what the rules leave out
    #[arg(long)]
    all: bool,
}

fn threshold(typed: &str) -> Result<f64, &'static str> {
    let (number, unit, limit) =
        typed.strip_suffix('%').map_or((typed, 1.0, 1.0), |number| (number, 0.01, f64::MAX));
    let number = number.trim().parse().ok().filter(|number| (0.0..limit).contains(number));
    number
        .map(|number| number * unit)
        .ok_or("it takes a percentage such as 1%, or a share below 1 such as 0.01")
}

#[derive(Serialize)]
struct Row<'a> {
    case: &'a str,
    #[serde(flatten)]
    margin: Margin,
    flagged: bool,
    #[serde(skip)]
    is_of_ensemble: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let (project, printer) = (context.project()?, &context.printer);
        let (cases, blobs) = (self.sweep.cases.of(&project)?, context.blobs(&project)?);
        let (mut rows, mut errors) = (Vec::new(), Vec::new());
        for (case, margins) in
            cases.iter().zip(self.sweep.map(&cases, |case| margins(&blobs, case, self.native)))
        {
            match margins {
                Ok(Some(margins)) => rows.extend(margins.into_iter().map(|margin| Row {
                    is_of_ensemble: case.ensemble.is_some() && margin.is_statistical(),
                    case: &case.id,
                    flagged: !margin.ignored && margin.worst() > self.threshold,
                    margin,
                })),
                Ok(None) if !case.named => {
                    printer.warn(&format!("{} was skipped: it has no baseline", case.id))
                }
                Ok(None) => errors.push(Error::new("it has no baseline").about(&case.id)),
                Err(error) => errors.push(error.about(&case.id)),
            }
        }
        let ignored = rows.iter().filter(|row| row.margin.ignored).count();
        let (audited, flagged) = (rows.len() - ignored, rows.iter().filter(|row| row.flagged).count());
        if audited == 0 && errors.is_empty() {
            errors.push(Error::new("nothing was audited: no baseline holds a number that counts"));
        }
        rows.retain(|row| row.flagged || row.is_of_ensemble || self.all);
        rows.sort_by(|one, other| {
            one.margin
                .ignored
                .cmp(&other.margin.ignored)
                .then(other.margin.worst().total_cmp(&one.margin.worst()))
        });
        if !rows.is_empty() {
            let header =
                ["PASSES", "CASE", "FILE", "QUANTITY", "LARGEST", "RULE"].map(str::to_owned).to_vec();
            printer.table([header].into_iter().chain(rows.iter().map(cells)));
        }
        let ignored_text = ignored_text(&cases);
        if self.all {
            ignored_text
                .iter()
                .for_each(|pattern| printer.line(&format!("in logs, a rule leaves out {pattern}")));
        }
        errors.iter().for_each(|error| printer.error(error));
        let aside = if ignored > 0 { format!("; the rules ignore {ignored} more") } else { String::new() };
        let quantities = if audited == 1 { "quantity" } else { "quantities" };
        printer.line(&format!(
            "in {flagged} of {audited} {quantities}, a change of more than {} passes{aside}",
            share(self.threshold)
        ));
        if rows.iter().any(|row| row.flagged && row.margin.is_statistical()) {
            printer.note(
                "hint: longer averages, or for an ensemble a larger `check`, make a statistical test sharper",
            );
        }
        if rows.iter().any(|row| row.flagged && !row.margin.is_statistical()) {
            printer.note(
                "hint: give them a tighter [[compare]] rule; `basemint calibrate` measures what they need",
            );
        }
        let (status, exit) = match flagged {
            _ if !errors.is_empty() => ("error", Exit::Unable),
            0 => ("ok", Exit::Good),
            _ => ("failed", Exit::Failed),
        };
        printer.document(&json!({
            "status": status, "threshold": self.threshold, "audited": audited, "ignored": ignored, "quantities": rows,
            "ignored_text": ignored_text,
        }));
        Ok(exit)
    }
}

fn cells(Row { case, margin, .. }: &Row) -> Vec<String> {
    let passes = match margin {
        Margin { ignored: true, .. } => "any".into(),
        Margin { largest: 0.0, absolute, .. } => format!("±{}", brief(*absolute, 2)),
        _ => share(margin.worst()),
    };
    let key = match margin.faintest {
        Some(list) if list.of > 1 => format!("{} (list {} of {})", margin.key, list.nth, list.of),
        _ => margin.key.clone(),
    };
    vec![passes, case.to_string(), margin.file.clone(), key, brief(margin.largest, 3), margin.rule.clone()]
}

//! What `calibrate` takes for a date, a host or a timing, and what it must not.

use basemint_compare::volatile::{Machine, Proposal, Survey};
use basemint_compare::{Input, Rounding, Rules, compare};

use crate::support::diff;

fn proposal(runs: [&str; 2]) -> Proposal {
    let (mut survey, machine) =
        (Survey::default(), Machine { host: "node17.example.org".into(), days: vec![[2031, 3, 4]] });
    survey
        .add("run.log", &runs.map(|run| Input::Bytes(run.as_bytes())), &Rules::default(), &machine)
        .expect("it is text");
    survey.propose()
}

fn passes(proposal: &Proposal, [baseline, new]: [&str; 2]) -> bool {
    let rules = Rules::new(&proposal.rules()).expect("they are valid");
    compare(
        "run.log",
        Input::Bytes(baseline.as_bytes()),
        Input::Bytes(new.as_bytes()),
        &rules,
        Rounding::None,
    )
    .status
    .passes()
}

#[test]
fn a_later_run_passes_and_no_other_number_may_move() {
    // Two runs and a later one. `#` stands for a result on the same line.
    for lines in [
        ["Started Tue Mar  4 10:00:01 CET 2031", "", "Started Mon Nov 17 09:12:44 CEST 2032"],
        ["date: 04/03/2031, # cells", "", "date: 17/11/2032, # cells"],
        ["1UDATE   04.march.2031", "", "1UDATE   17.november.2032"],
        ["run # of March 4, 2031", "", "run # of November 17, 2032"],
        ["2031-03-04T10:00:01.25Z E = #", "", "2032-11-17T09:12:44.5Z E = #"],
        ["2031-03-04 10:00:01,023 INFO step #", "", "2032-11-17 09:12:44,500 INFO step #"],
        ["[10:00:01] E = #", "[10:00:02] E = #", "[09:12:44] E = #"],
        ["Running on node17 with # ranks", "", "Running on gpu-3.example.org with # ranks"],
        ["pid 411 has #", "pid 412 has #", "pid 7 has #"],
        ["Loop time of 0.12 on 1 procs for # steps", "", "Loop time of 1.5e-2 on 1 procs for # steps"],
        [
            "CPU time for SCF 0.10 sec, wall time 0.03 sec, E = #",
            "",
            "CPU time for SCF 12.10 sec, wall time 1.03 sec, E = #",
        ],
        ["Total wall time: 0:00:00", "", "Total wall time: 11:02:31"],
        ["49.3% CPU use with # tasks", "", "100.0% CPU use with # tasks"],
        [
            "ExecutionTime = 3.21 s  ClockTime = 4 s",
            "ExecutionTime = 3.27 s  ClockTime = 4 s",
            "ExecutionTime = 9.5 s  ClockTime = 10 s",
        ],
        ["real\t0m0.003s", "", "real\t12m1.500s"],
        ["Total Solver Time: 0.0123", "Total Solver Time: 0.0151", "Total Solver Time: 3.5"],
        ["Time: 0.0123 s", "Time: 0.0151 s", "Time: 3.5 s"],
        ["Total CalculiX Time: 0.0123", "Total CalculiX Time: 0.0151", "Total CalculiX Time: 3.5"],
        [
            "SCC setup ... 0 min,  0.000 sec (  6.425%)",
            "SCC setup ... 0 min,  0.000 sec ( 16.001%)",
            "SCC setup ... 2 min, 11.500 sec (100.000%)",
        ],
        [
            "* wall-time: 0 d,  0 h,  1 min,  2.040 sec",
            "* wall-time: 0 d,  0 h,  1 min,  2.051 sec",
            "* wall-time: 1 d, 10 h,  0 min, 12.000 sec",
        ],
        ["* ratio c/w: 0.340 speedup", "* ratio c/w: 0.671 speedup", "* ratio c/w: 1.000 speedup"],
        ["runtime=0.0123", "runtime=0.0151", "runtime=3.5"],
        ["time for assembly: 0.0123", "time for assembly: 0.0151", "time for assembly: 3.5"],
        [
            "Built the matrix in 0.0123 seconds",
            "Built the matrix in 0.0151 seconds",
            "Built the matrix in 3.5 seconds",
        ],
        [
            "DRAM currently available = 20110.5 MB",
            "DRAM currently available = 20110.4 MB",
            "DRAM currently available = 7.5 MB",
        ],
        ["iter # elapsed 0.52 s", "iter # elapsed 0.61 s", "iter # elapsed 10.2 s"],
        [
            "Step CPU TotEng\n0 0.00 1.5\n50 0.02 #",
            "Step CPU TotEng\n0 0.00 1.5\n50 0.03 #",
            "Step CPU TotEng\n0 0.01 1.5\n50 1.25 #",
        ],
        [
            "Part | avg time | %total\nPair | 0.5 | 58.9\nComm | 0.1 | 9.1",
            "Part | avg time | %total\nPair | 0.6 | 58.9\nComm | 0.1 | 9.1",
            "Part | avg time | %total\nPair | 7.5 | 1.9\nComm | 2.1 | 0.1",
        ],
    ] {
        let log = |line: &str, n: &str, energy: &str| {
            format!("energy = {energy}\n{}\n", line.replace(" #", &format!(" {n}")))
        };
        let [first, second, later] = lines.map(|line| if line.is_empty() { lines[0] } else { line });
        let (baseline, proposal) =
            (log(first, "7", "1.5"), proposal([&log(first, "7", "1.5"), &log(second, "7", "1.5")]));
        let told = proposal.lines(&[]).join("\n");
        assert!(passes(&proposal, [&baseline, &log(later, "7", "1.5")]), "{later}{told}");
        assert!(!passes(&proposal, [&baseline, &log(later, "7", "1.6")]), "{later}{told}");
        assert_eq!(
            passes(&proposal, [&baseline, &log(later, "8", "1.5")]),
            !later.contains(" #"),
            "{later}{told}"
        );
        assert!(diff("run.log", &baseline, log(later, "7", "1.5"), "").looks_volatile(), "{later}");
        assert!(!diff("run.log", &baseline, log(later, "7", "1.6"), "").looks_volatile(), "{later}");
    }
}

#[test]
fn what_is_simulated_is_left_alone() {
    for runs in [
        ["model time 2000-01-01 06:00:00", ""],
        ["day 2031-03-03\nday 2031-03-04\nday 2031-03-05", ""],
        ["LAMMPS (29 Aug 2024)", ""],
        ["time = 0.5 s\nelapsed time 1.5 s", ""],
        ["wall temperature = 300.5\nwall time scale 0.25", ""],
        ["node 17 has the largest stress", "node 18 has the largest stress"],
        ["time = 0.5000000001", "time = 0.5000000002"],
        ["ignition time = 1.23 s", "ignition time = 1.31 s"],
        ["wall time limit 3600\nCPU time allowed = 2.5", ""],
        ["execution time of the schedule: 0.125", ""],
        ["time = 12.5\ntime = 0.0123", "time = 12.5\ntime = 0.0151"],
        ["time_to_half = 6.93e-05", "time_to_half = 7.12e-05"],
        ["Settling time (s): 1.23", "Settling time (s): 1.31"],
        ["output rise time 1.23", "output rise time 1.31"],
        ["rise time at write = 1.23", "rise time at write = 1.31"],
        ["Time step (s) = 1.23", "Time step (s) = 1.31"],
        ["Total Flight Time: 1.23", "Total Flight Time: 1.31"],
        ["Control loop time: 0.02 s", ""],
        ["Particle reaches the wall time = 0.25", ""],
        ["Peak flow at 2031-03-04T06:00", ""],
        ["voyage: 2 d, 3 h, 4 min, 5.0 sec", ""],
        [
            "Time = 0.1\nTime = 0.2\nTime = 0.3\nTime = 0.1234",
            "Time = 0.1\nTime = 0.2\nTime = 0.3\nTime = 0.2345",
        ],
        ["time = 12.345\ntime = 0.123\ntime = 10.12", "time = 12.345\ntime = 0.151\ntime = 10.15"],
        ["downtime 1.23", "downtime 1.31"],
        ["burst duration 1.23", "burst duration 1.31"],
        ["the tank drained in 1.23 seconds", "the tank drained in 1.31 seconds"],
        ["the journey took 1.23", "the journey took 1.31"],
        ["throughput = 93.2", "throughput = 91.7"],
        ["turbine performance 0.81", "turbine performance 0.83"],
        ["speed 3.2 m/s", "speed 3.3 m/s"],
        ["time 1.0 energy 5.3", "time 1.0 energy 5.9"],
        ["Time Count\n0.51 7\n0.93 8", "Time Count\n0.62 9\n1.10 11"],
    ] {
        let proposal = proposal(runs.map(|run| if run.is_empty() { runs[0] } else { run }));
        assert!(proposal.is_empty(), "{}{}", runs[0], proposal.lines(&[]).join("\n"));
    }
}

#[test]
fn a_date_and_a_clock_may_be_one_run_of_digits() {
    let mol = |stamp: &str, x: &str| format!("water\n          {stamp}3D\n{x} 0.0 0.0 O\n");
    let baseline = mol("0304311007", "1.5");
    let proposal = proposal([&baseline, &baseline]);
    assert!(passes(&proposal, [&baseline, &mol("1117320912", "1.5")]));
    assert!(!passes(&proposal, [&baseline, &mol("0304311007", "1.6")]));
}

#[test]
fn a_rule_that_would_also_hide_a_result_is_refused() {
    let log = |clock| format!("{clock} started\n06:00:00 sunrise\n");
    let proposal = proposal([&log("10:00:01"), &log("10:00:02")]);
    assert!(passes(&proposal, [&log("10:00:01"), &log("11:11:11")]));
    assert!(!passes(&proposal, [&log("10:00:01"), &log("10:00:01").replace("06:00", "07:00")]));
    let log = |clock| format!("at {clock}\nat 06:00:00 1.5\n");
    let proposal = self::proposal([&log("10:00:01"), &log("10:00:02")]);
    assert!(
        proposal.is_empty() && proposal.refused == ["\"at 10:00:01\""],
        "{}",
        proposal.lines(&[]).join("\n")
    );
}

use crate::support::{assert_reports, diff, told};

const CLEAN: &str = "site,depth,flow\nA,1.5,1234.5\nB,2.25,-0.125\nC,3,\n";

#[test]
fn a_table_as_people_save_it_gives_the_same_verdict() {
    for saved in [
        "site;depth;flow\nA;1,5;1234,5\nB;2,25;-0,125\nC;3;\n",
        "sep=;\nsite;depth;flow\nA;1,5;1.234,5\nB;2,25;\u{2212}0,125\nC;3;\n",
        "site\tdepth\tflow\nA\t1,5\t1\u{a0}234,5\nB\t2,25\t-0,125\nC\t3\n",
        "\u{feff}site,depth,flow\r\nA,1.5,1234.5\r\nB,2.25,-0.125\r\nC,3,",
        "\nsite,depth,flow\n\nA,1.5,1234.5\n\nB,2.25,-0.125\n  \nC,3,\n\n",
        "# site,depth,flow\nA,1.5,1234.5\nB,2.25,-0.125\nC,3,\n",
        "\"site\",\"depth\",\"flow\"\n\"A\",\"1.50\",\"1,234.5\"\n\"B\",\"2.25\",\"-1.25E-01\"\n\"C\",\"3.0\",\"\"\n",
        "site,depth,flow\nA,\"1,5\",\"1234,5\"\nB,\"2,25\",\"-0,125\"\nC,3,\n",
        "site , depth , flow,,\nA , 1.5 , 1234.5,,\nB , 2.25 , -0.125,,\nC , 3 , ,,\n",
        ",site,depth,flow\n,A,1.5,1234.5\n,B,2.25,-0.125\n,C,3,\n",
        "flow,site,depth\n1234.5,A,1.5\n-0.125,B,2.25\n,C,3\n",
    ] {
        for tables in ["", "{ key_columns = ['site'] }"] {
            assert_eq!(told(&diff("t.csv", CLEAN, saved, tables)), "equivalent", "{saved}");
            let report = diff("t.csv", saved, CLEAN.replace("2.25", "2.5"), tables);
            assert!(
                report.findings.len() == 1 && told(&report).starts_with("depth: 1 of 3"),
                "{saved}: {}",
                told(&report)
            );
        }
    }
}

#[test]
fn by_position() {
    assert_reports(
        "t.csv",
        &[
            ("x,y\n1,2.0\n", "x,y\n\n1,2.5\n", "", "y: at line 3: baseline 2.0, new 2.5"),
            ("x,y\n1,2.0\n", "x,z\n1,2.0\n", "", "y: missing from the new file\nz: extra"),
            ("x,y\n1,2.0\n2,3.0\n", "x,y\n1,2.0\n", "", "1 missing row: line 3, \"2, 3.0\""),
            ("x,y\n1,2.0\n", "x,y\n", "", "1 missing row"),
            (
                "x,y\n1,2.0\n2,3.0\n",
                "x,y\n1,2.0\n2",
                "",
                "y: 1 of 2 values differ; at line 3: baseline 3.0, new \"\"",
            ),
            (
                "x,y\n1,2.0\n2,3.0\n",
                "x,y\n1,2.0\n2,3.0,9\n",
                "",
                "column 3: 1 of 2 values differ; at line 3: baseline \"\", new 9",
            ),
            ("x,y\n1,\n", "y,x\n2.0,1\n", "", "y: at line 2: baseline \"\", new 2.0"),
            ("id,y\n007,1\n", "id,y\n7,1\n", "", "id: at line 2: baseline \"007\", new 7"),
            ("A,\nB,1.0\nC,2.0\n", "B,1.0\nC,2.0\n", "", "above the header: 1 missing row"),
            ("v;x\n1.2;0,5\n", "v;x\n1.2;0,5000001\n", "{ decimal = ',' }", "equivalent"),
            ("v;x\n1.2;3,1\n", "v;x\n1.2;3,10\n", "", "x: at line 2: baseline \"3,1\", new \"3,10\""),
            ("A,1,2\nB,3,4\n", "A,2,1\nB,4,3\n", "", "unreadable: the columns changed order"),
            ("A,1,2\nB,3,4\n", "A,2,1\nB,4,3\n", "{ header_line = 1 }", "equivalent"),
            ("x,x\n1,2.0\n", "x,x\n1,2.5\n", "", "x (2): "),
            ("1.0,2.0\n3.0,4.0\n", "1.0000001,2.0\n3.0,4.5\n", "", "column 2: 1 of 2"),
            (",0,1\n0,1.0,2.0\n", ",0,1\n0,1.0,2.5\n", "", "1: at line 2"),
            ("ok,note\nTrue,\"a,\nb\"\n", "ok,note\r\nTRUE,\"a,\r\nb\"\r\n", "", "equivalent"),
            ("1.0 2.0\n3.0 4.0\n", "1.0 2.0000001\n3.0 4.0\n", "", "equivalent"),
            ("z,0.5\n1,2.0\n", "z,0.5\n1,2.5\n", "{ header_line = 1 }", "0.5: at line 2"),
            ("a,1\n", "a,2\n", "{ header_line = 0 }", "column 2: at line 1"),
            ("x,y\n1,2.0\n", "x,y\n# Monday\n1,2.0\n", "{ ignore_lines = ['^#'] }", "equivalent"),
        ],
    );
    assert_reports("t.txt", &[("x:y\n1:2.0\n", "y:x\n2.0:1\n", "{ delimiter = ':' }", "equivalent")]);
}

#[test]
fn what_stands_above_the_header_still_counts() {
    let titled = |title: &str| format!("{title}\n{CLEAN}");
    assert_reports(
        "t.csv",
        &[
            (&titled("# dt = 0.1"), &titled("# dt = 0.2"), "", "dt: at line 1"),
            (&titled("Converged"), &titled("Diverged"), "", "text: at line 1"),
            (&titled("dt,0.1"), CLEAN, "", "above the header: 1 missing row: line 1"),
            ("x\n1.5\n2.5\n", "Flows of 2024\nx\n1.5\n2.5\n", "", "above the header: 1 extra row: line 1"),
            ("x\n1.5\n2.5\n", "Flows\n\nx\n1.5\n2.5\n", "", "above the header: 1 extra row: line 1"),
            ("x,y\n1,2\n", "by,me\n\nx,y\n1,2\n", "", "above the header: 1 extra row: line 1"),
            (&titled("42"), CLEAN, "", "above the header: 1 missing row: line 1"),
            (&titled("Flows"), &titled("Flows\nWarning"), "", "above the header: 1 extra row: line 2"),
        ],
    );
}

#[test]
fn an_ambiguous_comma_is_not_guessed() {
    let (baseline, new) = ("x;y\n1;1,234\n", "x;y\n1;1,235\n");
    assert_reports(
        "t.csv",
        &[
            (
                baseline,
                new,
                "",
                "unreadable: baseline: line 2: the mark in \"1,234\" may part decimals or thousands; set `decimal",
            ),
            (
                "a;b;c\n1.5;2.5;3400\n",
                "a;b;c\n1,5;2.5;3.400\n",
                "",
                "unreadable: new file: line 2: the mark in \"3.400\"",
            ),
            (baseline, new, "{ decimal = ',' }", "y: at line 2: baseline 1.234, new 1.235"),
            (baseline, new, "{ decimal = '.' }", "y: at line 2: baseline 1234, new 1235"),
            (baseline, "x;y\r\n1;1,234\r\n", "", "equivalent"),
            ("x\n-0,5\n1,25\n", "x\n0,5\n1,25\n", "", "unreadable: baseline: it may be one column"),
            (
                "x\n-0,5\n1,25\n",
                "x\n0,5\n1,25\n",
                "{ decimal = ',' }",
                "x: 1 of 2 values differ; at line 2: baseline -0.5",
            ),
            ("2,5\n1,05\n", "2,5\n1,5\n", "", "column 2: 1 of 2"),
        ],
    );
}

#[test]
fn by_key() {
    let (baseline, by) = ("id,day,x\nA,1,1.0\nA,2,2.0\nB,1,3.0\n", "{ key_columns = ['id', 'day'] }");
    assert_reports(
        "t.csv",
        &[
            (baseline, "id,day,x\nB,1.0,3.0\nA,2,2.0\nA,1,1.0\n", by, "equivalent"),
            (
                baseline,
                "id,day,x\nC,1,3.0\nA,2,2.5\nA,1,1.0\n",
                by,
                "1 missing row: id=\"B\", day=1\n1 extra row: id=\"C\", day=1\nx: 1 of 2 values differ; at id=\"A\", day=2: baseline 2.0, new 2.5",
            ),
            (
                baseline,
                "id,day,x\nA,1,1.0\nA,1,1.0\n",
                by,
                "unreadable: new file: line 3: two rows have id=\"A\", day=1",
            ),
            (
                baseline,
                "id,day,x\n",
                "{ key_columns = ['id'] }",
                "unreadable: baseline: line 3: two rows have id=\"A\"",
            ),
            (
                baseline,
                "id,x\nA,1.0\n",
                by,
                "unreadable: new file: `key_columns` names `day`, which is not among the columns: id, x",
            ),
            ("id,x\n007,1.0\n", "id,x\n7,1.0\n", "{ key_columns = ['id'] }", "1 missing row: id=\"007\""),
            ("1,1.5\n2,2.5\n", "2,2.5\n1,1.5\n", "{ key_columns = ['column 1'] }", "equivalent"),
            (
                "id,x\n1,1e-17\n2,1.0\n",
                "id,x\n1,3e-17\n2,1.0\n",
                "{ key_columns = ['id'], floor = 1e-12 }",
                "equivalent",
            ),
        ],
    );
}

#[test]
fn blanks_part_the_columns_where_a_rule_says_so() {
    let (baseline, keyed) = ("# id  x\n 1\t1.5\n 2   2.5 \n", "{ file = '*.out', key_columns = ['id'] }");
    let named = "{ delimiter = ' ', column_names = ['link', 'peak'], key_columns = ['link'] }";
    assert_reports(
        "t.out",
        &[
            (baseline, "id x\n2 2.5\n1 1.5\n", keyed, "equivalent"),
            (baseline, "id x\n2 2.6\n1 1.5\n", keyed, "x: 1 of 2 values differ; at id=2"),
            ("a 1.0\n", "a 1.00\n", "{ key_columns = ['id'] }", "equivalent"),
            ("2\n190\n\n7 1.5\n8 2.5\n", "2\n190\n8 2.5\n7 1.5\n", named, "equivalent"),
            ("1\n190\n\n7 1.5\n", "1\n190\n7 1.6\n", named, "peak: at link=7: baseline 1.5, new 1.6"),
            ("1\n190\n\n7 1.5\n", "1\n191\n7 1.5\n", named, "column 1: 1 of 2 values differ; at line 2"),
            ("a,b\n1,2\n", "a,c\n1,2\n", "{ header_line = 1, column_names = ['x', 'y'] }", "text: at line 1"),
        ],
    );
}

#[test]
fn a_long_table_is_judged_to_its_last_row() {
    let table = |rows, last: &str| format!("n,x\n{}{last}\n", "1,0.5\n".repeat(rows));
    assert_reports(
        "t.csv",
        &[
            (
                &table(40_000, "2,0.25"),
                &table(40_000, "2,0.26"),
                "",
                "x: 1 of 40001 values differ; at line 40002",
            ),
            (&table(40_000, ""), &table(20_000, ""), "", "20000 missing rows, the first: line 20002"),
        ],
    );
}

//! Tables in the forms that users save, and result files that appear whole or not at all.

use std::{fs, io};

use chimera_apps_common::Timings;
use chimera_apps_common::input::InputError;
use chimera_apps_common::output::{OutputError, Outputs};
use chimera_apps_common::table::{Table, Values};

fn table(content: impl AsRef<[u8]>) -> Result<Table, InputError> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("people.txt");
    fs::write(&path, content).unwrap();
    Table::read(&path, &["age"])
}

fn ages(content: impl AsRef<[u8]>) -> Result<Values, InputError> {
    let table = table(content)?;
    table.values(table.column("age")?)
}

#[test]
fn every_usual_form_of_a_table_reads_the_same() {
    for text in [
        "FID\tage\na\t1.5\nb\tNA\nc\t-2\n",
        "#FID,age\r\na,1.5\r\nb,\r\nc,-2",
        "FID,age\ra,1.5\rb,.\rc,-2\r",
        "\u{feff}fid;AGE\na;1,5\nb;na\nc;−2\n",
        "  FID   age \na 1.5\n\n\"b b\"\tN/A\nc  -2e0\n",
        "FID age\na\t1.5\nb\tNA\nc\t-2\n",
        "\"FID\", \"age\"\n\"a, jr\", \"1.5\"\n\"b\", NA\n\"c\", -2\n",
        "Ages at entry,,\n,,\nFID,age,\na,1.5,\n,,\nb,NA,\nc,-2,\n",
        "Cohort age\nFID age\na 1.5\nb NA\nc -2\n",
        "sep=;\nFID;age\na;1.5\nb;NA\nc;-2\n",
    ] {
        assert_eq!(table(text).unwrap().column("FID").unwrap(), 0, "{text:?}");
        let expected = Values::Numbers(vec![Some(1.5), None, Some(-2.0)]);
        assert_eq!(ages(text).unwrap(), expected, "{text:?}");
    }
}

#[test]
fn one_column_numeric_names_and_categories_are_read() {
    let one_and_two = Values::Numbers(vec![Some(1.0), Some(2.0)]);
    assert_eq!(ages("age\n1\n2\n").unwrap(), one_and_two);
    assert_eq!(ages("id,250.2,age\na,0,1\nb,1,2\n").unwrap(), one_and_two);
    let words = Values::Categories(vec![Some("old".into()), None, Some("18-25".into())]);
    assert_eq!(ages("id,age\na,Old\nb,NA\nc,18-25\n").unwrap(), words);
}

#[test]
fn faults_name_the_file_the_line_and_the_cause() {
    for (text, message) in [
        (&b"\n \n"[..], ": is empty"),
        (b"id,age\n", ": has a header but no rows"),
        (
            b"1,2\n3,4\n",
            ", line 1: holds values where the header should be",
        ),
        (
            b"id,age\na,1\n\n\nb\nc,3\n",
            ", line 5: has 1 fields, but the header on line 1 has 2",
        ),
        (b"id,age\n1,a,1\n2,b,2\n", ", line 2: has 3 fields"),
        (
            b"id,years\na,1\n",
            ", line 1: no column 'age'; the header has id, years",
        ),
        (
            b"Age,AGE\n1,2\n",
            ", line 1: columns 1 and 2 are both 'age'",
        ),
        (
            b"id,age\na,1\nb,inf\n",
            ", line 3: column 'age' has 'inf', which is not a finite",
        ),
        (
            b"id,age\na,NaN\nb,1\n",
            ", line 2: column 'age' has 'NaN', which is not a finite",
        ),
        (
            b"id,age\na,1\nb,4O\n",
            ", line 3: column 'age' has '4O', which is not a number",
        ),
        (
            b"id;age\na;1,234\nb;2,500\n",
            ", line 2: column 'age' has '1,234', which is ambiguous",
        ),
        (b"id,age\n\xe9,1\n", ": is not UTF-8"),
    ] {
        let error = ages(text).unwrap_err().to_string();
        assert!(error.contains(&format!("people.txt{message}")), "{error}");
    }
}

#[test]
fn a_result_appears_only_when_committed() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("result");
    let reserve = || Outputs::protecting([]).reserve(&path).unwrap();
    let files = || fs::read_dir(folder.path()).unwrap().count();

    assert!(
        reserve()
            .stage(|_| Err(io::ErrorKind::StorageFull.into()))
            .is_err()
    );
    drop(reserve().stage(|out| out.write_all(b"abandoned")).unwrap());
    assert_eq!(files(), 0);

    fs::write(&path, "old").unwrap();
    let staged = reserve().stage(|out| out.write_all(b"new")).unwrap();
    assert_eq!(fs::read(&path).unwrap(), b"old");
    staged.commit().unwrap();
    assert_eq!((fs::read(&path).unwrap(), files()), (b"new".to_vec(), 1));
}

#[test]
fn unusable_places_are_refused_beforehand() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    fs::write(at("input"), "data").unwrap();
    fs::create_dir(at("sub")).unwrap();
    let mut outputs = Outputs::protecting([at("input")]);
    outputs.reserve(&at("result")).unwrap();
    let mut refusal = |name| outputs.reserve(&at(name)).unwrap_err();

    assert!(matches!(refusal("sub/../input"), OutputError::Taken(_)));
    assert!(matches!(refusal("sub/../result"), OutputError::Taken(_)));
    assert!(matches!(refusal("sub"), OutputError::NotAFile(_)));
    assert!(matches!(refusal("new/"), OutputError::NotAFile(_)));
    assert!(matches!(
        refusal("absent/result"),
        OutputError::Unwritable(..)
    ));
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(at("input"), at("link")).unwrap();
        assert!(matches!(refusal("link"), OutputError::Taken(_)));
    }
}

#[test]
fn timings_have_the_published_names() {
    let json = |timings: &Timings| {
        let mut bytes = Vec::new();
        timings.write_json(&mut bytes).unwrap();
        serde_json::from_slice::<serde_json::Value>(&bytes).unwrap()
    };
    let mut timings = Timings {
        compute_s: 0.5,
        key_bytes: 7,
        ..Timings::default()
    };
    let expected = serde_json::json!({
        "keygen_s": 0.0, "encrypt_s": 0.0, "setup_s": 0.0, "compute_s": 0.5, "decrypt_s": 0.0,
        "key_bytes": 7, "input_bytes": 0,
    });
    assert_eq!(json(&timings), expected);
    timings.hits_s = Some(2.0);
    assert_eq!(json(&timings)["hits_s"], 2.0);
}

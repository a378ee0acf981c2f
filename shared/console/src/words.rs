//! A line as words, each just as it was typed.

/// White space parts words. A word, or a flag's value after its `=`, may be put in `"` or `'` to hold
/// some. Nothing else is special, so `#7`, `it's` and `C:\maps` stay as they are.
pub(super) fn split(line: &str) -> Result<Vec<String>, &'static str> {
    let mut words = Vec::new();
    let mut rest = line.trim_start();
    while !rest.is_empty() {
        let (word, after) = first_word(rest)?;
        words.push(word);
        rest = after.trim_start();
    }
    Ok(words)
}

fn first_word(text: &str) -> Result<(String, &str), &'static str> {
    let (plain, after) = text.split_at(text.find(char::is_whitespace).unwrap_or(text.len()));
    let flag_len = match plain.find('=') {
        Some(equals) if plain.starts_with("--") => equals + 1,
        _ => 0,
    };
    let (flag, value) = text.split_at(flag_len);
    let Some(mark) = value
        .chars()
        .next()
        .filter(|first| matches!(first, '"' | '\''))
    else {
        return Ok((plain.into(), after));
    };
    let (quoted, after) = value[1..]
        .split_once(mark)
        .ok_or("A quotation mark is not closed.")?;
    if after.starts_with(|next: char| !next.is_whitespace()) {
        return Err(
            "A quoted word must end at its closing mark. To hold one kind of mark, put it in the other.",
        );
    }
    Ok((format!("{flag}{quoted}"), after))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_stay_as_they_were_typed() {
        let line =
            r#" #7 C:\maps\dust it's "C:\my maps\" '{"a": 1}' {"a":1} --name="A B" "" a="b" "#;
        let words = [
            r"#7",
            r"C:\maps\dust",
            "it's",
            r"C:\my maps\",
            r#"{"a": 1}"#,
            r#"{"a":1}"#,
            "--name=A B",
            "",
            r#"a="b""#,
        ];
        assert_eq!(split(line).unwrap(), words);
    }

    #[test]
    fn quotation_that_could_be_read_in_two_ways_is_refused() {
        for line in [r#"kick "bob"#, r#"kick bob "say \"hi\"""#, "kick 'a'b"] {
            assert!(split(line).is_err(), "{line}");
        }
    }
}

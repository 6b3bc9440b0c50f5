//! Fits a list of lines into a result.

/// Joins as many lines as both limits allow. If any are left, `advice` says how to get them.
pub fn join(lines: &[String], max_lines: usize, max_bytes: usize, advice: &str) -> String {
    let mut shown = 0;
    let mut bytes = 0;
    for line in lines.iter().take(max_lines) {
        bytes += line.len() + 1;
        if bytes > max_bytes {
            break;
        }
        shown += 1;
    }
    let text = lines[..shown].join("\n");
    match lines.len() - shown {
        0 => text,
        left => format!("{text}\n[{left} more not shown. {advice}]"),
    }
}

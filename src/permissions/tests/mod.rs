mod patterns;
mod shell_rules;

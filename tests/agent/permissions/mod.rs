//! What is asked, allowed and refused.

mod approvals;
mod modes;
mod rules;
mod untrusted_config;

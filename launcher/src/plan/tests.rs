//! Plans for a made-up engine, model and machine.

use super::*;
use crate::machine::Device;

const OLD_HELP: &str = "\
-c, --ctx-size N
-np, --parallel N
-b, --batch-size N
-ub, --ubatch-size N
-ctk, --cache-type-k TYPE
-ngl, --gpu-layers N
-ctv, --cache-type-v TYPE
-md, --model-draft FILE
--no-context-shift
--no-webui
";

const NEW_OPTIONS: &str = "\
-sps, --slot-prompt-similarity N
--cache-ram N
--fit
--ui, --no-ui
--spec-type none,draft-mtp,ngram-mod
--spec-draft-n-max N
--ctx-checkpoints N
--spec-ngram-mod-n-min N
--spec-ngram-mod-n-max N
--spec-ngram-mod-n-match N
--slot-save-path PATH
--models-dir PATH
--models-max N
--cpu-strict <0|1>
-dev, --device LIST
";

fn old_engine() -> Survey {
    Survey {
        engine: Engine::find(Some(&std::env::current_exe().unwrap()), &Default::default()).unwrap(),
        flags: Flags::parse(OLD_HELP),
        shape: Shape {
            weights: GIB,
            kv_per_token: 1024,
            ..Shape::default()
        },
        machine: Machine::described(64 * GIB, Vec::new()),
        neighbours: Neighbours::default(),
        single_threaded_cores: None,
        router: false,
    }
}

fn new_engine() -> Survey {
    Survey {
        flags: Flags::parse(&format!("{OLD_HELP}{NEW_OPTIONS}")),
        ..old_engine()
    }
}

fn card(id: &str) -> Vec<Device> {
    Device::parse_list(&format!("{id}: Any (24000 MiB, 24000 MiB free)"))
}

/// A hybrid model with a draft head, on a card.
fn hybrid_on(id: &str) -> Survey {
    let mut survey = new_engine();
    survey.machine.devices = card(id);
    survey.shape.state = GIB / 8;
    survey.shape.has_draft_head = true;
    survey
}

fn spec(args: &str) -> Spec {
    let args = args.split_whitespace().map(str::to_owned).collect();
    Spec {
        model: "m.gguf".into(),
        args,
        ..Spec::default()
    }
}

fn plan(spec: Spec) -> Plan {
    Plan::settle(spec, new_engine()).unwrap()
}

fn line(spec: Spec, survey: Survey) -> String {
    let mut plan = Plan::settle(spec, survey).unwrap();
    plan.snapshots = None;
    plan.args().join(" ")
}

fn all_steps_down(mut plan: Plan, kind: Kind) -> Vec<String> {
    std::iter::from_fn(|| plan.step_down(kind)).collect()
}

#[test]
fn a_new_engine_gets_every_default() {
    assert_eq!(
        line(spec(""), new_engine()),
        "-m m.gguf --jinja --host 127.0.0.1 --port 0 -c 65536 -np 1 -sps 0 -b 512 \
         --no-context-shift --no-ui --spec-type ngram-mod \
         --spec-ngram-mod-n-min 15 --spec-ngram-mod-n-max 15 --spec-ngram-mod-n-match 12"
    );
}

#[test]
fn the_prompt_cache_is_booked_and_leaves_room_for_another_model() {
    let mut survey = new_engine();
    survey.machine.ram = 16 * GIB;
    let plan = Plan::settle(spec(""), survey).unwrap();
    let cache = (plan.reserved() - plan.fit.footprint).ram;
    assert!(
        plan.args()
            .join(" ")
            .contains(&format!("--cache-ram {}", cache >> 20))
    );
    assert!(plan.fit.capacity.ram - plan.reserved().ram >= cache);
}

#[test]
fn the_users_prompt_cache_is_booked_at_its_size() {
    let booked = |flags| {
        let plan = Plan::settle(spec(flags), new_engine()).unwrap();
        (plan.reserved() - plan.fit.footprint).ram
    };
    assert_eq!(booked("--cache-ram 0"), 0);
    assert_eq!(booked("--cache-ram 100"), 100 * MIB);
    let unlimited = Plan::settle(spec("--cache-ram -1"), new_engine()).unwrap();
    assert_eq!(unlimited.reserved().ram, unlimited.fit.capacity.ram);
}

#[test]
fn a_model_that_predicts_edits_parks_no_prompts() {
    let predictor = Spec {
        predicts: true,
        ..spec("")
    };
    let line = line(predictor, new_engine());
    assert!(
        line.contains("--cache-ram 0 ") && !line.contains("-sps"),
        "{line}"
    );
}

#[test]
fn a_model_that_the_user_keeps_off_the_card_takes_none_of_it() {
    for flags in ["-ngl 0", "--device none"] {
        let plan = Plan::settle(spec(flags), hybrid_on("CUDA0")).unwrap();
        assert_eq!(plan.reserved().vram, 0, "{flags}");
    }
}

#[test]
fn a_users_length_of_drafts_replaces_both_of_our_bounds() {
    let line = line(spec("--spec-ngram-mod-n-max 8"), new_engine());
    assert!(!line.contains("--spec-ngram-mod-n-min"), "{line}");
}

#[test]
fn an_old_engine_gets_only_flags_that_it_has() {
    assert_eq!(
        line(spec(""), old_engine()),
        "-m m.gguf --jinja --host 127.0.0.1 --port 0 -c 65536 -np 1 -b 512 \
         --no-context-shift --no-webui"
    );
}

#[test]
fn a_users_flag_replaces_ours_under_any_spelling() {
    let line = line(spec("--batch-size 64"), new_engine());
    assert!(line.ends_with(" --batch-size 64"), "{line}");
    assert!(!line.contains(" -b "), "{line}");
}

#[test]
fn a_draft_model_turns_our_speculation_off() {
    assert!(!line(spec("-md d.gguf"), new_engine()).contains("--spec-type"));
}

#[test]
fn there_is_no_speculation_under_vulkan() {
    let mut survey = new_engine();
    survey.machine.devices = card("Vulkan0");
    assert!(!line(spec(""), survey).contains("--spec-type"));
}

#[test]
fn speculation_is_dropped_after_a_hang_only() {
    let mut plan = plan(spec(""));
    assert_eq!(plan.drop_optional_flags(Kind::Crash, 2), None);
    assert!(plan.drop_optional_flags(Kind::Hung, 1).is_some());
    assert!(!plan.command_line().contains("--spec-type"));
    assert_eq!(plan.drop_optional_flags(Kind::Hung, 1), None);
}

#[test]
fn only_a_projector_from_the_hub_is_dropped_when_the_model_fails_to_load() {
    for (path, is_kept) in [
        ("/hub/models--a--b/snapshots/1/mmproj.gguf", false),
        ("/mine/mmproj.gguf", true),
    ] {
        let mut plan = plan(Spec {
            mmproj: Some(path.into()),
            ..spec("")
        });
        plan.drop_optional_flags(Kind::Model, 0);
        assert_eq!(plan.command_line().contains("--mmproj"), is_kept);
    }
}

#[test]
fn only_an_old_engine_is_told_to_use_the_gpu() {
    for (mut survey, expected) in [(old_engine(), true), (new_engine(), false)] {
        survey.machine.devices = card("CUDA0");
        assert_eq!(line(spec(""), survey).contains("-ngl 999"), expected);
    }
}

#[test]
fn each_slot_gets_the_whole_context() {
    let spec = Spec {
        slots: Some(2),
        context: Some(8192),
        ..spec("")
    };
    assert!(line(spec, new_engine()).contains("-c 16384 -np 2"));
}

#[test]
fn a_users_total_context_is_shared_among_the_slots() {
    assert_eq!(plan(spec("--ctx-size 16384 -np 4")).fit.context, 4096);
}

#[test]
fn a_router_needs_an_engine_that_has_one() {
    let outcome = Plan::settle(
        spec(""),
        Survey {
            router: true,
            ..old_engine()
        },
    );
    assert_eq!(outcome.err().unwrap().kind, Kind::Engine);
}

#[test]
fn slots_are_not_saved_to_a_users_folder() {
    assert!(plan(spec("")).snapshots.is_some());
    assert!(plan(spec("--slot-save-path theirs")).snapshots.is_none());
}

#[test]
fn a_key_is_generated_unless_the_spec_is_open() {
    assert!(plan(spec("")).key.is_some());
    assert!(
        plan(Spec {
            open: true,
            ..spec("")
        })
        .key
        .is_none()
    );
}

#[test]
fn a_key_among_the_flags_leaves_the_command_line() {
    let mut spec = spec("--api-key hunter2");
    spec.lift_address().unwrap();
    let plan = plan(spec);
    assert_eq!(plan.key.as_deref(), Some("hunter2"));
    assert!(!plan.command_line().contains("hunter2"));
}

#[test]
fn a_port_must_be_a_number() {
    assert_eq!(
        spec("--port x").lift_address().unwrap_err().kind,
        Kind::Flag
    );
}

#[test]
fn a_wildcard_address_is_reached_through_loopback() {
    let table = [
        ("0.0.0.0", "http://127.0.0.1:0/v1"),
        ("::", "http://[::1]:0/v1"),
        ("fd00::1", "http://[fd00::1]:0/v1"),
        ("localhost", "http://localhost:0/v1"),
    ];
    for (host, url) in table {
        assert_eq!(
            plan(Spec {
                host: Some(host.into()),
                ..spec("")
            })
            .api()
            .url,
            url
        );
    }
}

#[test]
fn stepping_down_keeps_a_useful_context_for_as_long_as_it_can() {
    let expected = [
        "the context is now 32768 tokens",
        "the KV cache is now q8_0",
        "the batch is now 128 tokens",
        "the context is now 16384 tokens",
        "the context is now 8192 tokens",
        "the context is now 4096 tokens",
    ];
    assert_eq!(all_steps_down(plan(spec("")), Kind::Memory), expected);
}

#[test]
fn a_batch_that_does_not_fit_shrinks_first() {
    assert_eq!(
        all_steps_down(plan(spec("")), Kind::Batch)[0],
        "the batch is now 128 tokens"
    );
}

#[test]
fn stepping_down_leaves_the_users_settings_alone() {
    assert_eq!(
        plan(spec("-c 65536 -ctk f16 -ub 512")).step_down(Kind::Memory),
        None
    );
}

#[test]
fn the_environment_does_not_make_another_server() {
    let env = [("TERM".to_owned(), "dumb".to_owned())].into();
    assert!(spec("").same_server(&Spec { env, ..spec("") }));
}

#[test]
fn other_flags_make_another_server() {
    assert!(!spec("").same_server(&spec("-b 64")));
}

fn with_cores(cores: usize) -> Survey {
    Survey {
        single_threaded_cores: Some(cores),
        ..new_engine()
    }
}

#[test]
fn a_small_machine_gets_a_thread_pinned_to_each_core() {
    assert!(line(spec(""), with_cores(4)).contains("--cpu-range 0-3 --cpu-strict 1"));
}

#[test]
fn a_large_machine_gets_no_pinning() {
    assert!(!line(spec(""), with_cores(24)).contains("--cpu-strict"));
}

#[test]
fn the_users_own_threads_are_not_pinned() {
    assert!(!line(spec("-t 1"), with_cores(4)).contains("--cpu-strict"));
}

#[test]
fn a_hybrid_model_gets_few_checkpoints() {
    assert!(line(spec(""), hybrid_on("CUDA0")).contains("--ctx-checkpoints 6"));
}

#[test]
fn a_card_drafts_with_the_models_own_head() {
    for (id, kinds) in [("CUDA0", "ngram-mod,draft-mtp"), ("Vulkan0", "draft-mtp")] {
        let line = line(spec(""), hybrid_on(id));
        let flags = format!("--spec-draft-n-max 2 --spec-type {kinds}");
        assert!(line.ends_with(&flags), "{line}");
    }
}

#[test]
fn the_draft_head_is_the_first_thing_given_up() {
    for kind in [Kind::Memory, Kind::Weights, Kind::Model, Kind::Hung] {
        let mut plan = Plan::settle(spec(""), hybrid_on("CUDA0")).unwrap();
        assert!(plan.drop_optional_flags(kind, 1).is_some());
        assert!(!plan.command_line().contains("draft-"));
    }
}

//! Settings in layers: defaults, the file, `MUSTER_` variables, flags, and then `configure`.

use std::path::Path;

use figment::error::Kind;
use figment::providers::{Env, Format, Serialized, Toml};
use figment::value::{Dict, Map, Value};
use figment::{Figment, Metadata, Profile, Provider};
use muster_console as console;
use muster_server::{Settings, SettingsError};
use muster_shared::IndexMap;
use serde::Serialize;
use serde_json::Value as Json;

/// A layer under the name by which its user knows it.
struct Layer<P> {
    name: String,
    provider: P,
}

impl<P: Provider> Provider for Layer<P> {
    fn metadata(&self) -> Metadata {
        Metadata::named(self.name.clone())
    }

    fn data(&self) -> Result<Map<Profile, Dict>, figment::Error> {
        self.provider.data()
    }
}

/// Far longer than any setting's. Each dot in a name costs figment a stack frame.
const NAME_BYTES: usize = 128;

/// The value of a single setting, and where it came from.
#[derive(Clone)]
struct Override {
    value: Value,
    source: String,
}

#[derive(Clone, Default)]
pub struct Config {
    file: Figment,
    /// By name, in the order in which they were last given.
    overrides: IndexMap<String, Override>,
    pub has_file: bool,
    /// Those with our prefix that name no setting or section.
    pub ignored_variables: Vec<String>,
}

impl Config {
    pub fn load(file: Option<&Path>, sets: &[String]) -> Result<Self, String> {
        let mut config = Self {
            has_file: file.is_some(),
            ..Self::default()
        };
        if let Some(path) = file {
            let text = console::read_text(path).map_err(|error| error.to_string())?;
            config.file = Figment::from(Layer {
                name: path.display().to_string(),
                provider: Toml::string(&text),
            });
        }
        for (variable, value) in Env::prefixed("MUSTER_").iter() {
            config.set_variable(&variable.as_str().to_lowercase(), &value)?;
        }
        for set in sets {
            let (name, value) = set
                .split_once('=')
                .ok_or_else(|| format!("--set takes NAME=VALUE, not {set:?}"))?;
            config.set_typed(name.trim(), value.trim(), "--set")?;
        }
        Ok(config)
    }

    /// Others use this prefix too: Kubernetes sets `MUSTER_PORT` for a Service named `muster`.
    fn set_variable(&mut self, variable: &str, text: &str) -> Result<(), String> {
        let source = format!("the variable MUSTER_{}", variable.to_uppercase());
        let name = variable.replace("__", ".");
        let first = name.split('.').next().unwrap_or_default();
        if is_known(first) && !is_section(&name) {
            return self.set_typed(&name, text, &source);
        }
        let meant = name.replacen('_', ".", 1);
        // Any name is known under `fields`.
        if meant != name && is_known(&meant) && !meant.starts_with("fields.") {
            return Err(format!(
                "{source} needs two underscores after its section to set `{meant}`"
            ));
        }
        self.ignored_variables
            .push(format!("MUSTER_{}", variable.to_uppercase()));
        Ok(())
    }

    fn set_typed(&mut self, name: &str, text: &str, source: &str) -> Result<(), String> {
        if let Some(value) = text_setting(name, text) {
            return self.set(name, value, source);
        }
        let Ok(value) = text.parse::<Value>();
        self.set(name, value, source)
    }

    pub fn is_set(&self, name: &str) -> bool {
        self.layers().contains(name)
    }

    pub fn set(&mut self, name: &str, value: impl Serialize, source: &str) -> Result<(), String> {
        if name.len() > NAME_BYTES || name.split('.').any(str::is_empty) {
            return Err(format!(
                "{source} gives {:?}, which is no setting's name",
                &name[..name.floor_char_boundary(NAME_BYTES)]
            ));
        }
        let value = Value::serialize(value).map_err(|error| error.to_string())?;
        self.overrides.shift_remove(name);
        self.overrides.insert(
            name.into(),
            Override {
                value,
                source: source.into(),
            },
        );
        Ok(())
    }

    fn layers(&self) -> Figment {
        let mut layers = self.file.clone();
        for (name, setting) in &self.overrides {
            layers = layers.merge(Layer {
                name: setting.source.clone(),
                provider: Serialized::default(name, &setting.value),
            });
        }
        layers
    }

    /// An error names the setting, and where it came from.
    pub fn settings(&self) -> Result<Settings, String> {
        let settings: Settings = self
            .layers()
            .extract()
            .map_err(|error| explain_unreadable(&error))?;
        settings.check().map_err(|error| self.explain(&error))?;
        Ok(settings)
    }

    pub fn explain(&self, error: &SettingsError) -> String {
        format!(
            "setting `{}`{} {}",
            error.name,
            origin(self.layers().find_metadata(error.name)),
            error.problem
        )
    }
}

/// Whether a setting or a section has this name.
fn is_known(name: &str) -> bool {
    if name.len() > NAME_BYTES || name.split('.').any(str::is_empty) {
        return false;
    }
    let probe = Figment::from(Serialized::default(name, ())).extract::<Settings>();
    !probe.is_err_and(|error| matches!(error.kind, Kind::UnknownField(..)))
}

/// Whether this is the bare name of a section, such as `net`.
fn is_section(name: &str) -> bool {
    let probe = Figment::from(Serialized::default(name, Dict::new())).extract::<Settings>();
    !name.contains('.') && probe.is_ok()
}

/// The value of a setting that takes text. A version such as 1.10 is no number, and neither is a password.
fn text_setting(name: &str, text: &str) -> Option<Json> {
    match name {
        "game_version" | "net.guest_password" | "policy.skill_field" => {
            let unquoted: String = serde_json::from_str(text).unwrap_or_else(|_| text.into());
            Some(unquoted.into())
        }
        "other_game_versions" => {
            let versions = text
                .trim_matches(['[', ']'])
                .split(',')
                .map(str::trim)
                .filter(|version| !version.is_empty());
            Some(versions.map(|version| version.trim_matches('"')).collect())
        }
        _ => None,
    }
}

/// What `configure` makes of a word. `null` always clears a setting.
pub fn value_of_word(name: &str, word: &str) -> Json {
    match (serde_json::from_str(word), text_setting(name, word)) {
        (Ok(Json::Null), _) if name != "other_game_versions" => Json::Null,
        (_, Some(text)) => text,
        (Ok(json), None) => json,
        (Err(_), None) => word.into(),
    }
}

fn explain_unreadable(error: &figment::Error) -> String {
    let name = error.path.join(".");
    let origin = origin(error.metadata.as_ref());
    if name.is_empty() {
        format!("the settings{origin}: {}", error.kind)
    } else {
        format!("setting `{name}`{origin}: {}", error.kind)
    }
}

fn origin(layer: Option<&Metadata>) -> String {
    layer
        .map(|layer| format!(" (from {})", layer.name))
        .unwrap_or_default()
}

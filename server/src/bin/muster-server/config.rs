//! Settings in layers: defaults, the file, `MUSTER_` variables, flags, and then `configure`.

use std::path::Path;

use figment::providers::{Env, Format, Serialized, Toml};
use figment::value::{Dict, Map, Value};
use figment::{Figment, Metadata, Profile, Provider};
use muster_server::{Settings, SettingsError};
use muster_shared::console;
use serde::Serialize;

/// A layer under the name by which its user knows it.
struct Layer<P>(String, P);

impl<P: Provider> Provider for Layer<P> {
    fn metadata(&self) -> Metadata {
        Metadata::named(self.0.clone())
    }

    fn data(&self) -> Result<Map<Profile, Dict>, figment::Error> {
        self.1.data()
    }
}

#[derive(Clone)]
pub struct Config(Figment);

impl Config {
    pub fn load(file: Option<&Path>, sets: &[String]) -> Result<Self, String> {
        let mut config = Self(Figment::new());
        if let Some(path) = file {
            let text = console::read_text(path).map_err(|error| error.to_string())?;
            config.0 = config.0.merge(Layer(path.display().to_string(), Toml::string(&text)));
        }
        for (variable, value) in Env::prefixed("MUSTER_").iter() {
            let source = format!("the variable MUSTER_{}", variable.as_str().to_uppercase());
            config = config.with_typed(&variable.as_str().replace("__", "."), &value, &source);
        }
        sets.iter().try_fold(config, |config, set| match set.split_once('=') {
            Some((name, value)) if !name.trim().is_empty() => {
                Ok(config.with_typed(name.trim(), value.trim(), "--set"))
            }
            _ => Err(format!("--set takes NAME=VALUE, not {set:?}")),
        })
    }

    fn with_typed(self, name: &str, text: &str, source: &str) -> Self {
        // A version such as 1.10 is no number.
        let Ok(value) = if name == "game_version" { Ok(Value::from(text)) } else { text.parse::<Value>() };
        self.with(name, value, source)
    }

    pub fn with(self, name: &str, value: impl Serialize, source: &str) -> Self {
        Self(self.0.merge(Layer(source.into(), Serialized::default(name, value))))
    }

    /// An error names the setting, and where it came from.
    pub fn settings(&self) -> Result<Settings, String> {
        let settings: Settings = self.0.extract().map_err(|error| match error.path.join(".") {
            name if name.is_empty() => format!("{}{}", error.kind, origin(error.metadata.as_ref())),
            name => format!("setting `{name}`{}: {}", origin(error.metadata.as_ref()), error.kind),
        })?;
        settings.check().map_err(|error| self.explain(&error))?;
        Ok(settings)
    }

    pub fn explain(&self, error: &SettingsError) -> String {
        format!("setting `{}`{} {}", error.name, origin(self.0.find_metadata(error.name)), error.problem)
    }
}

fn origin(layer: Option<&Metadata>) -> String {
    layer.map(|layer| format!(" (from {})", layer.name)).unwrap_or_default()
}

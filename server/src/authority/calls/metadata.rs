//! The game's own fields, typed or by name.

use std::borrow::Borrow;

use muster_shared::{
    Audience, Label, MatchField, PlayerField, Refusal, Scope, SideField, Slot, TypedField, Value,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::authority::rules::metadata::{self, Write};
use crate::authority::{Authority, Declaration, Namespace};

/// Typed fields.
impl Authority {
    /// Sets a player's field, for the audience that it is declared with.
    ///
    /// ```
    /// use muster_server::{Audience, Authority, PlayerField, Settings};
    ///
    /// const MONEY: PlayerField<u32> = PlayerField::new("money", Audience::Side);
    ///
    /// let mut game = Authority::new(Settings::default())?;
    /// game.join("ada")?;
    /// game.set("ada", MONEY, 800)?;
    /// game.update("ada", MONEY, |money| *money += 300)?;
    /// assert_eq!(game.roster().get("ada").unwrap().get(MONEY)?, Some(1100));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// A value of another type does not compile:
    ///
    /// ```compile_fail,E0277
    /// # use muster_server::{Audience, Authority, PlayerField};
    /// const MONEY: PlayerField<u32> = PlayerField::new("money", Audience::Side);
    /// fn pay(game: &mut Authority) {
    ///     game.set("ada", MONEY, "plenty");
    /// }
    /// ```
    ///
    /// Neither does a side's field:
    ///
    /// ```compile_fail,E0308
    /// # use muster_server::{Audience, Authority, SideField};
    /// const ROUNDS_WON: SideField<u8> = SideField::new("rounds_won", Audience::Everybody);
    /// fn win(game: &mut Authority) {
    ///     game.set("ada", ROUNDS_WON, 1);
    /// }
    /// ```
    ///
    /// # Errors
    /// If there is no such player, or the field's name is not valid, or the value passes a
    /// [limit](crate::limits).
    pub fn set<T: Serialize>(
        &mut self,
        key: &str,
        field: PlayerField<T>,
        value: impl Borrow<T>,
    ) -> Result<(), Refusal> {
        self.write_typed(self.state().find(key)?, field, value.borrow())
    }

    /// Changes a player's field in place, from the default if it is not set.
    ///
    /// # Errors
    /// As [`Self::set`], or if the value that is there cannot be read. Nothing changes then.
    pub fn update<T>(
        &mut self,
        key: &str,
        field: PlayerField<T>,
        change: impl FnOnce(&mut T),
    ) -> Result<(), Refusal>
    where
        T: Serialize + DeserializeOwned + Default,
    {
        let slot = self.state().find(key)?;
        let value = changed(self.state().record(slot).get(field)?, change);
        self.write_typed(slot, field, &value)
    }

    /// Removes a player's field.
    ///
    /// # Errors
    /// If there is no such player, or the field's name is not valid.
    pub fn unset<T>(&mut self, key: &str, field: PlayerField<T>) -> Result<(), Refusal> {
        self.state().find(key)?;
        self.declare(field)?;
        self.remove_meta(key, field.name())
    }

    /// Removes a field from every player.
    ///
    /// # Errors
    /// If the field's name is not valid.
    pub fn clear<T>(&mut self, field: PlayerField<T>) -> Result<(), Refusal> {
        self.declare(field)?;
        self.clear_meta(field.name())
    }

    /// Sets a playing side's field. It goes along with the side's players in [`Self::swap_sides`].
    ///
    /// # Errors
    /// If there is no such playing side, the field's name or audience is not valid, or the value passes a
    /// [limit](crate::limits).
    pub fn set_side<T: Serialize>(
        &mut self,
        team: &str,
        field: SideField<T>,
        value: impl Borrow<T>,
    ) -> Result<(), Refusal> {
        self.write_typed(self.state().find_side_slot(team)?, field, value.borrow())
    }

    /// As [`Self::update`], for a playing side's field.
    ///
    /// # Errors
    /// As [`Self::set_side`], or if the value that is there cannot be read.
    pub fn update_side<T>(
        &mut self,
        team: &str,
        field: SideField<T>,
        change: impl FnOnce(&mut T),
    ) -> Result<(), Refusal>
    where
        T: Serialize + DeserializeOwned + Default,
    {
        let value = changed(self.roster().get_side(team, field)?, change);
        self.set_side(team, field, value)
    }

    /// Removes a playing side's field.
    ///
    /// # Errors
    /// If there is no such playing side, or the field is not valid.
    pub fn unset_side<T>(&mut self, team: &str, field: SideField<T>) -> Result<(), Refusal> {
        self.state().find_side_slot(team)?;
        self.declare(field)?;
        self.remove_side_meta(team, field.name())
    }

    /// Sets a field of the match.
    ///
    /// # Errors
    /// If the field's name or audience is not valid, or the value passes a [limit](crate::limits).
    pub fn set_match<T: Serialize>(
        &mut self,
        field: MatchField<T>,
        value: impl Borrow<T>,
    ) -> Result<(), Refusal> {
        self.write_typed(Slot::MATCH, field, value.borrow())
    }

    /// As [`Self::update`], for a field of the match.
    ///
    /// # Errors
    /// As [`Self::set_match`], or if the value that is there cannot be read.
    pub fn update_match<T>(
        &mut self,
        field: MatchField<T>,
        change: impl FnOnce(&mut T),
    ) -> Result<(), Refusal>
    where
        T: Serialize + DeserializeOwned + Default,
    {
        let value = changed(self.roster().get_match(field)?, change);
        self.set_match(field, value)
    }

    /// Removes a field of the match.
    ///
    /// # Errors
    /// If the field's name is not valid, its audience does not suit it, or it passes a
    /// [limit](crate::limits).
    pub fn unset_match<T>(&mut self, field: MatchField<T>) -> Result<(), Refusal> {
        self.declare(field)?;
        self.remove_match_meta(field.name())
    }

    fn write_typed<S, T: Serialize>(
        &mut self,
        owner: Slot,
        field: TypedField<S, T>,
        value: &T,
    ) -> Result<(), Refusal> {
        let write = Write {
            name: field.name(),
            value: Value::of(value)?,
            audience: Some(field.audience()),
            within_ms: Some(field.delay_ms()),
        };
        self.engine
            .decide(|state, settings| metadata::write(state, settings, owner, write))
    }

    /// Makes a typed field known before its first write, so that a write by its name is as private.
    ///
    /// # Errors
    /// If the field's name is not valid, its audience does not suit it, or it passes a
    /// [limit](crate::limits).
    pub fn declare<S: Scope, T>(&mut self, field: TypedField<S, T>) -> Result<(), Refusal> {
        let name = Label::new(field.name())?;
        let declaration = Declaration {
            audience: field.audience(),
            within_ms: field.delay_ms(),
        };
        self.engine
            .decide(|state, _| metadata::declare(state, Namespace::of(S::SLOT), &name, declaration))
    }
}

fn changed<T: Default>(value: Option<T>, change: impl FnOnce(&mut T)) -> T {
    let mut value = value.unwrap_or_default();
    change(&mut value);
    value
}

/// Fields by name.
impl Authority {
    /// Sets a player's field without an audience. An entry keeps the one that it has. A new entry
    /// takes the most private one that its name has had on any player in this match, and is for
    /// everybody if the name is new.
    ///
    /// # Errors
    /// If there is no such player, or the field's name is not valid, or the value passes a
    /// [limit](crate::limits).
    pub fn set_meta(
        &mut self,
        key: &str,
        field: &str,
        value: impl Into<Value>,
    ) -> Result<(), Refusal> {
        self.write(self.state().find(key)?, field, value.into(), None)
    }

    /// Sets a player's field and who is sent it.
    ///
    /// # Errors
    /// If there is no such player, or the field's name is not valid, or the value passes a
    /// [limit](crate::limits).
    pub fn set_meta_for(
        &mut self,
        key: &str,
        field: &str,
        value: impl Into<Value>,
        audience: Audience,
    ) -> Result<(), Refusal> {
        self.write(self.state().find(key)?, field, value.into(), Some(audience))
    }

    /// Removes a player's field.
    ///
    /// # Errors
    /// If there is no such player, or the field's name is not valid.
    pub fn remove_meta(&mut self, key: &str, field: &str) -> Result<(), Refusal> {
        self.engine
            .decide(|state, _| metadata::remove(state.find(key)?, field))
    }

    /// Removes a field from every player.
    ///
    /// # Errors
    /// If the field's name is not valid.
    pub fn clear_meta(&mut self, field: &str) -> Result<(), Refusal> {
        self.engine.decide(|state, _| metadata::clear(state, field))
    }

    /// As [`Self::set_meta`], for a playing side's field.
    ///
    /// # Errors
    /// If there is no such playing side, the field's name or audience is not valid, or the value passes a
    /// [limit](crate::limits).
    pub fn set_side_meta(
        &mut self,
        team: &str,
        field: &str,
        value: impl Into<Value>,
    ) -> Result<(), Refusal> {
        self.write(
            self.state().find_side_slot(team)?,
            field,
            value.into(),
            None,
        )
    }

    /// Sets a playing side's field, for everybody, that side or the server.
    ///
    /// # Errors
    /// If there is no such playing side, the field's name or audience is not valid, or the value passes a
    /// [limit](crate::limits).
    pub fn set_side_meta_for(
        &mut self,
        team: &str,
        field: &str,
        value: impl Into<Value>,
        audience: Audience,
    ) -> Result<(), Refusal> {
        self.write(
            self.state().find_side_slot(team)?,
            field,
            value.into(),
            Some(audience),
        )
    }

    /// Removes a playing side's field.
    ///
    /// # Errors
    /// If there is no such playing side, or the field is not valid.
    pub fn remove_side_meta(&mut self, team: &str, field: &str) -> Result<(), Refusal> {
        self.engine
            .decide(|state, _| metadata::remove(state.find_side_slot(team)?, field))
    }

    /// As [`Self::set_meta`], for a field of the match.
    ///
    /// # Errors
    /// If the field's name or audience is not valid, or the value passes a [limit](crate::limits).
    pub fn set_match_meta(&mut self, field: &str, value: impl Into<Value>) -> Result<(), Refusal> {
        self.write(Slot::MATCH, field, value.into(), None)
    }

    /// Sets a field of the match, for everybody or for the server alone.
    ///
    /// # Errors
    /// If the field's name or audience is not valid, or the value passes a [limit](crate::limits).
    pub fn set_match_meta_for(
        &mut self,
        field: &str,
        value: impl Into<Value>,
        audience: Audience,
    ) -> Result<(), Refusal> {
        self.write(Slot::MATCH, field, value.into(), Some(audience))
    }

    /// Removes a field of the match.
    ///
    /// # Errors
    /// If the field's name is not valid.
    pub fn remove_match_meta(&mut self, field: &str) -> Result<(), Refusal> {
        self.engine
            .decide(|_, _| metadata::remove(Slot::MATCH, field))
    }

    fn write(
        &mut self,
        owner: Slot,
        name: &str,
        value: Value,
        audience: Option<Audience>,
    ) -> Result<(), Refusal> {
        let write = Write {
            name,
            value,
            audience,
            within_ms: None,
        };
        self.engine
            .decide(|state, settings| metadata::write(state, settings, owner, write))
    }
}

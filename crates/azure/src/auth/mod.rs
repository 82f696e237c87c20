//! Tokens: each is got once for its audience, and renewed by one thread when it runs out or is refused.

mod az;
mod credential;
mod transport;

use std::{
    sync::{Arc, Mutex},
    time::Instant,
};

use aiprof_core::record::Token;
use jiff::{SignedDuration, Timestamp};

pub use self::credential::{Credential, SignIn};
use crate::{Audience, Error, ErrorKind, Result, memo::FAILURE_LIFE};

/// A token is renewed this long before it expires, so that it cannot do so on the way.
const MARGIN: SignedDuration = SignedDuration::from_secs(60);

pub struct Tokens {
    sign_in: SignIn,
    slots: [Mutex<Slot>; 3],
}

#[derive(Default)]
struct Slot {
    token: Option<Arc<Token>>,
    /// Whether the user handed it in.
    given: bool,
    /// Unset for a token that is to be used until it is refused.
    renew_at: Option<Timestamp>,
    /// When it replaced a refused token, until a service accepts it.
    on_trial: Option<Instant>,
    failure: Option<(Instant, Error)>,
}

impl Tokens {
    pub fn new(sign_in: SignIn) -> Tokens {
        Tokens { sign_in, slots: Default::default() }
    }

    /// Takes a token that the user handed in.
    pub fn give(&self, mut token: Token) -> Result<()> {
        let unusable = |problem: &str| ErrorKind::Input.error(format!("a token record is unusable: {problem}"));
        let audience: Audience = token.audience.parse().map_err(unusable)?;
        let ours = self.sign_in.cloud;
        if let Some(theirs) = token.cloud.as_ref().filter(|theirs| theirs.parse() != Ok(ours)) {
            return Err(unusable(&format!("it is for the {theirs} cloud, not {}; set AIPROF_CLOUD", ours.name())));
        }
        token.access_token = token.access_token.trim().into();
        if token.access_token.is_empty() {
            return Err(unusable("it is empty; get a new one from ai-token"));
        }
        let renew_at = token.expires_on;
        *self.slots[audience as usize].lock().unwrap() =
            Slot { token: Some(token.into()), given: true, renew_at, ..Slot::default() };
        Ok(())
    }

    pub fn get(&self, audience: Audience) -> Result<Arc<Token>> {
        let mut slot = self.slots[audience as usize].lock().unwrap();
        match &slot.token {
            Some(token) if slot.renew_at.is_none_or(|due| Timestamp::now() < due) => Ok(token.clone()),
            _ => self.acquire(audience, &mut slot),
        }
    }

    /// A token to try in place of one that was refused. It is the same one if the last renewal has not helped.
    pub fn renew(&self, audience: Audience, refused: &Arc<Token>) -> Result<Arc<Token>> {
        let mut slot = self.slots[audience as usize].lock().unwrap();
        if let Some(newer) = slot.token.as_ref().filter(|token| !Arc::ptr_eq(token, refused)) {
            return Ok(newer.clone());
        }
        if slot.on_trial.is_some_and(|since| since.elapsed() < FAILURE_LIFE) {
            return Ok(refused.clone());
        }
        let token = self.acquire(audience, &mut slot)?;
        slot.on_trial = Some(Instant::now());
        Ok(token)
    }

    pub fn mark_accepted(&self, audience: Audience, token: &Arc<Token>) {
        let mut slot = self.slots[audience as usize].lock().unwrap();
        if slot.token.as_ref().is_some_and(|current| Arc::ptr_eq(current, token)) {
            slot.on_trial = None;
        }
    }

    fn acquire(&self, audience: Audience, slot: &mut Slot) -> Result<Arc<Token>> {
        if let Some((_, error)) = slot.failure.as_ref().filter(|(when, _)| when.elapsed() < FAILURE_LIFE) {
            return Err(error.clone());
        }
        let token = self.sign_in.token(audience).map_err(|mut error| {
            if slot.given {
                let stale = format!("the {} token that was given has expired or was refused", audience.name());
                error = ErrorKind::SignIn.error(format!("{stale}, and no new one could be had: {error}"));
            }
            slot.failure = Some((Instant::now(), error.clone()));
            error
        })?;
        let due = token.expires_on.and_then(|expiry| expiry.checked_sub(MARGIN).ok());
        let token = Arc::new(token);
        *slot =
            Slot { token: Some(token.clone()), renew_at: due.filter(|&due| due > Timestamp::now()), ..Slot::default() };
        Ok(token)
    }
}

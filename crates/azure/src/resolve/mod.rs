//! Filling in what a record does not say of its trace, from the listing and from the profiler's events.
//!
//! Both are loaded for a whole window and then shared, so a batch of any size costs a call or two of each.

mod sessions;

use std::{sync::Arc, time::Duration};

use aiprof_core::{location::Session, record::Trace};
use jiff::{SignedDuration, Timestamp};

use self::sessions::Sessions;
pub use self::sessions::same_session;
use crate::{AppId, Azure, ErrorKind, Memo, Result, Window, query::artifact_of};

/// The first look-up loads only this far to either side, which is quick and is all that a single record needs.
const NEAR: SignedDuration = SignedDuration::from_hours(6);
/// Later ones load periods that are longer than the service keeps traces.
const PERIOD: SignedDuration = SignedDuration::from_hours(16 * 24);
/// Longer than any session, so that none that is looked up straddles the edge of a window.
const MARGIN: SignedDuration = SignedDuration::from_mins(30);
/// After this, what was loaded may lack new sessions.
const LIFE: Duration = Duration::from_secs(120);

pub struct Resolver {
    azure: Arc<Azure>,
    created: Timestamp,
    first_asked: Memo<AppId, Timestamp>,
    listings: Memo<(AppId, Window), Arc<Sessions>>,
    events: Memo<(AppId, Window), Arc<Sessions>>,
}

impl Resolver {
    pub fn new(azure: Arc<Azure>) -> Resolver {
        let (listings, events) = (Memo::lasting(LIFE), Memo::lasting(LIFE));
        Resolver { azure, created: Timestamp::now(), first_asked: Memo::default(), listings, events }
    }

    /// Fills in the artifact and location IDs. It is an error to end up with neither.
    pub fn fill_ids(&self, app: &AppId, trace: &mut Trace) -> Result<()> {
        read_location(trace);
        let events = self.events(app, self.window(app, time_of(trace))?)?;
        if let Some(known) = events.find(trace)? {
            // A request's location says all that its session's does.
            trace.trace_location_id.take_if(|location| location.request.is_none() && known.slowest_request.is_some());
            fill(trace, known);
        }
        if trace.artifact_id.is_none() && trace.trace_location_id.is_none() {
            return Err(ErrorKind::NotFound.error(
                "it has no artifact ID, and no profiler event matches its instance and start (they come minutes \
                 after the trace); to pass an ID by hand, give ai-fetch or ai-hotpath an artifact ID, \
                 or the ServiceProfilerContent of a ServiceProfilerSample event, in quotes",
            ));
        }
        Ok(())
    }

    /// Fills in the role, instance, start and format of a trace that only an ID names, as far as they can be found.
    ///
    /// `during` is a moment in the session, if the trace's own fields give none.
    pub fn describe(&self, app: &AppId, trace: &mut Trace, during: Option<Timestamp>) -> Result<()> {
        read_location(trace);
        let window = self.window(app, trace.trigger_time.or(during).or(time_of(trace)))?;
        let listing = self.listing(app, window)?;
        if listing.find(trace)?.is_none() && trace.trigger_time.is_none() {
            match self.events(app, window) {
                Ok(events) => {
                    if let Some(known) = events.find(trace)? {
                        trace.role_instance = known.role_instance.clone();
                        fill(trace, known);
                    }
                }
                // The ID is enough for a download, so the right to query is not needed.
                Err(error) if matches!(error.kind, ErrorKind::SignIn | ErrorKind::Denied) => {}
                Err(error) => return Err(error),
            }
        }
        if let Some(listed) = listing.find(trace)? {
            // The listing's spelling wins, so that a trace gets one file name however it was asked for.
            trace.trigger_time = listed.trigger_time.or(trace.trigger_time);
            trace.role_name = listed.role_name.clone();
            trace.role_instance = listed.role_instance.clone();
            fill(trace, listed);
        }
        Ok(())
    }

    fn window(&self, app: &AppId, time: Option<Timestamp>) -> Result<Window> {
        if let Some(time) = time {
            let near = Window::around(self.first_asked.get(app.clone(), || Ok(time))?, NEAR);
            if near.contains(time) {
                return Ok(near.widened(MARGIN));
            }
        }
        let age = time.map_or(0, |time| self.created.duration_since(time).as_secs());
        let middle = SignedDuration::from_secs(age - age.rem_euclid(PERIOD.as_secs())) + PERIOD / 2;
        Ok(Window::around(self.created.checked_sub(middle).unwrap_or(self.created), PERIOD / 2 + MARGIN))
    }

    fn listing(&self, app: &AppId, window: Window) -> Result<Arc<Sessions>> {
        self.listings.get((app.clone(), window), || Ok(Sessions::listed(self.azure.traces(app, window)?).into()))
    }

    fn events(&self, app: &AppId, window: Window) -> Result<Arc<Sessions>> {
        self.events.get((app.clone(), window), || {
            let events = self.azure.session_events(app, window)?;
            Ok(Sessions::from_events(app, events, || self.listing(app, window))?.into())
        })
    }
}

fn time_of(trace: &Trace) -> Option<Timestamp> {
    trace.trigger_time.or_else(|| Some(trace.trace_location_id.as_ref()?.request.as_ref()?.start))
}

/// Copies what the location says into the trace's own fields.
fn read_location(trace: &mut Trace) {
    let Some(location) = &trace.trace_location_id else { return };
    trace.artifact_id = trace.artifact_id.take().or_else(|| artifact_of(location));
    if let (Session::Machine { instance, start }, None) = (&location.session, trace.trigger_time) {
        (trace.role_instance, trace.trigger_time) = (Some(instance.clone()), Some(*start));
    }
}

fn fill(trace: &mut Trace, known: &Trace) {
    fn fill_field<T: Clone>(field: &mut Option<T>, known: &Option<T>) {
        *field = field.take().or_else(|| known.clone());
    }
    fill_field(&mut trace.trigger_time, &known.trigger_time);
    fill_field(&mut trace.role_name, &known.role_name);
    fill_field(&mut trace.role_instance, &known.role_instance);
    fill_field(&mut trace.format, &known.format);
    fill_field(&mut trace.zipped, &known.zipped);
    fill_field(&mut trace.trigger, &known.trigger);
    fill_field(&mut trace.artifact_id, &known.artifact_id);
    fill_field(&mut trace.trace_location_id, &known.trace_location_id);
    if trace.trace_location_id == known.trace_location_id {
        fill_field(&mut trace.slowest_request, &known.slowest_request);
    }
}

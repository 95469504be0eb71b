//! The icons.

use gridroom_model::Verdict;
use yew::prelude::*;

/// Outlines on a square of 24.
#[derive(Clone, Copy)]
pub struct Icon(&'static str);

impl Icon {
    pub const TICK: Self = Self("M5 12.5l4.5 4.5L19 7.5");
    pub const CROSS: Self = Self("M6.5 6.5l11 11m0-11l-11 11");
    pub const ALERT: Self = Self("M12 5.5v8m0 4.5v.5");
    pub const BARRED: Self = Self("M12 4a8 8 0 100 16 8 8 0 000-16zM6.5 6.5l11 11");
    pub const WARNING: Self = Self("M12 4L2.5 20h19zm0 6v4.5m0 2.5v.2");
    pub const NOTE: Self = Self("M12 3a9 9 0 100 18 9 9 0 000-18zm0 8v5.5m0-9v.2");
    pub const NARROW: Self = Self("M12 5v14M2 12h6.5m-3-3l3 3-3 3M22 12h-6.5m3-3l-3 3 3 3");
    pub const LINK: Self =
        Self("M10 14a4 4 0 005.7 0l3.5-3.5a4 4 0 00-5.7-5.7l-1 1M14 10a4 4 0 00-5.7 0l-3.5 3.5a4 4 0 005.7 5.7l1-1");
    pub const SAVE: Self = Self("M12 4v11m-4.5-4.5L12 15l4.5-4.5M5 19.5h14");
    pub const COPY: Self = Self("M9 9h11v11H9zm6-3V4H4v11h2");
    pub const FILE: Self = Self("M14 3H6v18h12V7zm0 0v4h4M9 12h6m-6 4h6");
    pub const PIN: Self = Self("M8 4h8m-6.5 0v6L7 14h10l-2.5-4V4M12 14v6");
    pub const THEME: Self = Self("M20 14.5A8.5 8.5 0 019.5 4 8.5 8.5 0 1020 14.5z");
    pub const PLUS: Self = Self("M12 5v14m-7-7h14");
    pub const LOCK: Self = Self("M6 11h12v9H6zm2.5 0V8a3.5 3.5 0 017 0v3");
    pub const UNLOCKED: Self = Self("M4 11h12v9H4zm9.5 0V7a3.5 3.5 0 017 0v2");

    pub fn of(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Fits => Self::TICK,
            Verdict::Borderline => Self::ALERT,
            Verdict::DoesNotFit => Self::CROSS,
            Verdict::Unsupported => Self::BARRED,
        }
    }

    pub fn view(self) -> Html {
        html! { <svg class="icon" viewBox="0 0 24 24" aria-hidden="true"><path d={self.0} /></svg> }
    }
}

//! The pictures. They are SVG with horizontal places in percent, so they take any width while their text keeps its size.

mod bar;
mod curves;
mod plot;

use yew::{prelude::*, virtual_dom::VTag};

use super::{icon::Icon, parts::button};
use crate::command::{Export, Picture, Sender};
pub use bar::{Colours, SMALLER, breakdown, largest, together};
pub use curves::curves;
pub use plot::{by_gpus, by_grid};

pub fn save(picture: Picture, send: &Sender) -> Html {
    button("small", Some(Icon::SAVE), "SVG", send, Export::Picture(picture).into())
}

/// A place or a length across a picture, in hundredths of a percent.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct Across(u64);

impl Across {
    const START: Self = Self(0);
    const END: Self = Self(10_000);

    fn text(self) -> String {
        format!("{}.{:02}%", self.0 / 100, self.0 % 100)
    }

    /// The side on which a label here stays inside the picture.
    fn anchor(self) -> &'static str {
        if self.0 > Self::END.0 / 2 { "end" } else { "start" }
    }
}

fn shape(tag: &'static str, class: &'static str, attributes: &[(&'static str, String)], children: Vec<Html>) -> Html {
    let mut shape = VTag::new(tag);
    shape.add_attribute("class", class);
    for (name, value) in attributes {
        shape.add_attribute(name, value.clone());
    }
    shape.add_children(children);
    shape.into()
}

fn line(class: &'static str, (x1, y1): (Across, u64), (x2, y2): (Across, u64)) -> Html {
    let ends = [("x1", x1.text()), ("y1", y1.to_string()), ("x2", x2.text()), ("y2", y2.to_string())];
    shape("line", class, &ends, Vec::new())
}

fn label(class: &'static str, (x, y): (Across, u64), anchor: &'static str, content: &str) -> Html {
    shape("text", class, &[("x", x.text()), ("y", y.to_string()), ("text-anchor", anchor.into())], vec![content.into()])
}

fn tooltip(content: &str) -> Html {
    shape("title", "", &[], vec![content.into()])
}

fn picture(id: &'static str, description: String, height: u64, content: Vec<Html>) -> Html {
    let attributes = [
        ("id", id.into()),
        ("role", "img".into()),
        ("aria-label", description),
        ("width", "100%".into()),
        ("height", height.to_string()),
    ];
    shape("svg", "chart", &attributes, content)
}

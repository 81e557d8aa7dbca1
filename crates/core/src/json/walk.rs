//! JSON as a sequence of tokens. A tree of small values takes up to 30 times the memory of its text, so whatever reads
//! a value only once, from start to end, takes its tokens.

use super::Json;

#[derive(Clone, Copy)]
pub enum Token<'a> {
    /// `[` or `{`.
    Open(char),
    Close(char),
    Key(&'a str),
    /// A value that is not an array or an object.
    Scalar(&'a Json<'a>),
}

pub trait Walk {
    /// Calls `visit` with each token, in order.
    fn walk(&self, visit: &mut impl FnMut(Token<'_>));
}

impl Walk for Json<'_> {
    fn walk(&self, visit: &mut impl FnMut(Token<'_>)) {
        match self {
            Self::Array(items) => {
                visit(Token::Open('['));
                items.iter().for_each(|item| item.walk(visit));
                visit(Token::Close(']'));
            }
            Self::Object(members) => {
                visit(Token::Open('{'));
                for (key, value) in members {
                    visit(Token::Key(key));
                    value.walk(visit);
                }
                visit(Token::Close('}'));
            }
            scalar => visit(Token::Scalar(scalar)),
        }
    }
}

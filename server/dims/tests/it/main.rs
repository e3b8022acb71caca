//! The algebra and the solver, by example and against plain integer arithmetic.

mod examples;
mod expression;
mod properties;
mod requirements;

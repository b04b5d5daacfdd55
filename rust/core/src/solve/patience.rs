//! When to give an iteration up.

/// Allows so many steps in a row that fail to halve a measure of the error.
pub(crate) struct Patience {
    steps: usize,
    steps_without_halving: usize,
    error_at_last_halving: f64,
}

impl Patience {
    pub fn new(steps: usize) -> Self {
        Patience { steps, steps_without_halving: 0, error_at_last_halving: f64::INFINITY }
    }

    /// Records the error after a step, and returns whether another is allowed.
    pub fn lasts_after(&mut self, error: f64) -> bool {
        if error < self.error_at_last_halving / 2.0 {
            self.error_at_last_halving = error;
            self.steps_without_halving = 0;
        } else {
            self.steps_without_halving += 1;
        }
        self.steps_without_halving < self.steps
    }

    /// The steps since the error last halved.
    pub fn spent(&self) -> usize {
        self.steps_without_halving
    }
}

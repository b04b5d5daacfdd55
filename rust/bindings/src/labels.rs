//! A shortcut through a Python `Labels`, so that a step need not enter Python code. Whatever is unusual, errors
//! included, is left to the `Labels` itself.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyList};

pub struct Labels {
    labels: Py<PyAny>,
    /// Integers below this are their own index.
    plain: u32,
    positions: Option<Py<PyDict>>,
    items: Option<Py<PyList>>,
    grows: bool,
}

impl Labels {
    pub fn new(labels: Bound<PyAny>) -> PyResult<Self> {
        let (plain, positions, items) = labels.call_method0("shortcuts")?.extract()?;
        Ok(Labels { plain, positions, items, grows: labels.getattr("grows")?.extract()?, labels: labels.unbind() })
    }

    #[inline(always)]
    pub fn index(&self, label: &Bound<PyAny>) -> PyResult<u32> {
        let py = label.py();
        let found = match &self.positions {
            Some(positions) => positions.bind(py).get_item(label).ok().flatten().and_then(|index| index.extract().ok()),
            None if self.plain == 0 || label.is_instance_of::<PyBool>() => None,
            None => label.extract().ok().filter(|&index| index < self.plain),
        };
        found.map_or_else(|| self.labels.bind(py).call_method1(intern!(py, "add"), (label,))?.extract(), Ok)
    }

    #[inline]
    pub fn label<'py>(&self, py: Python<'py>, index: u32) -> PyResult<Bound<'py, PyAny>> {
        match &self.items {
            Some(items) => items.bind(py).get_item(index as usize),
            None => Ok(index.into_pyobject(py)?.into_any()),
        }
    }

    /// How many labels there are if they are just the numbers from 0, and else 0.
    pub fn plain_count(&self) -> u32 {
        self.plain
    }

    /// The indices that a mask, or a collection of labels, allows.
    #[inline]
    pub fn allowed(&self, legal: Option<&Bound<PyAny>>, argument: &str) -> PyResult<Option<Vec<u32>>> {
        let convert = |legal: &Bound<PyAny>| {
            self.labels.bind(legal.py()).call_method1(intern!(legal.py(), "allowed"), (legal, argument))?.extract()
        };
        legal.map(convert).transpose()
    }

    /// How many labels there are, if more can be added.
    #[inline]
    pub fn mark(&self, py: Python) -> Option<usize> {
        self.items.as_ref().filter(|_| self.grows).map(|items| items.bind(py).len())
    }

    /// Forgets the labels that were added since `mark`.
    pub fn roll_back(&self, py: Python, mark: Option<usize>) -> PyResult<()> {
        mark.map_or(Ok(()), |count| self.labels.bind(py).call_method1("truncate", (count,)).map(drop))
    }
}

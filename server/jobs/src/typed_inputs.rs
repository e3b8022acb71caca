//! Inputs that the user has typed, as nested lists: `[[1, 2], [3, 4]]`.

use serde_json::Value;
use tensorlint_graph::{DType, Data, Fact, Graph, Name, Tensor};

use crate::JobError;
use crate::inputs::{converted, input_named};

/// The value of the input `name`, in its dtype.
pub fn read_typed(graph: &Graph, name: Name, text: &str) -> Result<Fact, JobError> {
    let unfit = |why: String| JobError::TypedInput { name, why };
    let wanted = input_named(graph, name).ok_or_else(|| unfit("the model has no such input".into()))?.ty.dtype();
    let whole: Value = serde_json::from_str(text).map_err(|error| unfit(format!("it is no JSON ({error})")))?;
    let (mut shape, mut elements) = (Vec::new(), vec![&whole]);
    while let Some(length) = elements.first().and_then(|first| first.as_array()).map(Vec::len) {
        let rows: Option<Vec<_>> =
            elements.iter().map(|row| row.as_array().filter(|row| row.len() == length)).collect();
        elements =
            rows.ok_or_else(|| unfit("its lists are not all of one length".into()))?.into_iter().flatten().collect();
        shape.push(length);
    }
    let tensor = tensor_of(&shape, &elements, wanted);
    let tensor = tensor.ok_or_else(|| unfit("its elements are not all numbers, all booleans or all strings".into()))?;
    let in_its_dtype = wanted.map(|wanted| converted(name, &tensor, wanted)).transpose()?.flatten();
    Ok(in_its_dtype.unwrap_or(tensor).into())
}

fn tensor_of(shape: &[usize], elements: &[&Value], wanted: Option<DType>) -> Option<Tensor> {
    let each = || elements.iter().copied();
    if wanted == Some(DType::String) {
        let strings = each().map(|element| Some(element.as_str()?.into())).collect::<Option<_>>()?;
        Some(Tensor::new(DType::String, shape, Data::Str(strings)))
    } else if wanted == Some(DType::Bool) {
        let flag = |it: &Value| it.as_bool().map(i64::from).or(it.as_i64().filter(|number| (0..=1).contains(number)));
        Some(Tensor::from_i64(DType::Bool, shape, each().map(flag).collect::<Option<_>>()?))
    } else if let Some(integers) =
        each().map(Value::as_i64).collect::<Option<_>>().filter(|_| !wanted.is_some_and(DType::is_float))
    {
        Some(Tensor::from_i64(DType::Int64, shape, integers))
    } else {
        Some(Tensor::from_f64(DType::Double, shape, each().map(Value::as_f64).collect::<Option<_>>()?))
    }
}

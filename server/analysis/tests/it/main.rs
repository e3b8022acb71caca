//! Tests of the analysis through its public interface.

mod damaged_frameworks;
mod fixtures;
mod floods;
mod incremental;
mod mil;
mod mxnet;
mod openvino;
mod pages;
mod probing;
mod relax;
mod support;
mod surgery;
mod torch;

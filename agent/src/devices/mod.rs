//! What GPUs a node has.

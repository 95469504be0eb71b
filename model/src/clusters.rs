//! Well-known machines.

//! A device's health check: a context, 1 MiB, and a kernel whose every word is compared.

use cudarc::driver::{result, sys};
use gridroom_model::Bytes;

use crate::node::{
    devices::Checked,
    gpu::{
        GpuError,
        driver::{Context, Device},
    },
};

const KERNEL: &str = concat!(include_str!("fill.ptx"), "\0");
const THREADS: u32 = 256;
const BLOCKS: u32 = 1024;
const WORDS: u32 = BLOCKS * THREADS;
/// Odd, so that no two words are alike.
const FACTOR: u32 = 0x9e37_79b1;

pub fn check(device: Device) -> Result<Checked, GpuError> {
    let context = device.context()?;
    let size = |bytes: usize| Bytes::new(bytes as u64);
    let checked = Checked {
        free: size(result::mem_get_info()?.0),
        thread_stack: result::ctx::get_limit(sys::CUlimit::CU_LIMIT_STACK_SIZE).ok().map(size),
        pool_release_threshold: release_threshold(device),
    };
    match (0..WORDS).zip(fill(&context)?).filter(|(index, word)| *word != index.wrapping_mul(FACTOR)).count() {
        0 => Ok(checked),
        wrong => Err(GpuError::Cuda(format!("{wrong} of {WORDS} words came back wrong; report this card as faulty"))),
    }
}

fn fill(context: &Context) -> Result<Vec<u32>, GpuError> {
    let mut words = vec![0u32; WORDS as usize];
    let buffer = context.allocate(Bytes::new(size_of_val(words.as_slice()) as u64))?;
    // What an earlier check left there must not pass for this one's result.
    buffer.zero()?;
    let (mut address, mut factor) = (buffer.address, FACTOR);
    // SAFETY: the text ends in NUL; the arguments have the kernel's types; the launch has one thread
    // for each word of `buffer`, which is as long as `words`; the module outlives the launch.
    unsafe {
        let module = result::module::load_data(KERNEL.as_ptr().cast())?;
        let kernel = result::module::get_function(module, c"fill".to_owned())?;
        let mut arguments = [(&raw mut address).cast(), (&raw mut factor).cast()];
        result::launch_kernel(kernel, (BLOCKS, 1, 1), (THREADS, 1, 1), 0, result::stream::null(), &mut arguments)?;
        context.synchronize()?;
        result::memcpy_dtoh_sync(&mut words, buffer.address)?;
        result::module::unload(module)?;
    }
    Ok(words)
}

fn release_threshold(device: Device) -> Option<Bytes> {
    let mut threshold = 0u64;
    // SAFETY: the handles came from the driver, and this attribute is a `u64`.
    unsafe {
        let pool = result::device::get_default_mem_pool(device.0).ok()?;
        let attribute = sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
        sys::cuMemPoolGetAttribute(pool, attribute, (&raw mut threshold).cast()).result().ok()?;
    }
    Some(Bytes::new(threshold))
}

//! Calls OpenCL through `ocl` and through a C library as well as through isokern, for
//! `scripts/check-packages`.

// SAFETY: platforms.c defines the function with this signature.
unsafe extern "C" {
    safe fn count_platforms() -> u32;
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    assert!(count_platforms() > 0);

    let source =
        "__kernel void number(__global int *to) { to[get_global_id(0)] = get_global_id(0); }";
    let queue = ocl::ProQue::builder().src(source).dims(100).build()?;
    let (buffer, mut numbers) = (queue.create_buffer::<i32>()?, vec![0; 100]);
    let kernel = queue.kernel_builder("number").arg(&buffer).build()?;
    // SAFETY: there is one work-item for each element of the buffer.
    unsafe { kernel.enq()? };
    buffer.read(&mut numbers).enq()?;

    assert_eq!(isokern::open("opencl")?.sum(&numbers)?, 4950);
    println!("the application's own OpenCL calls ran beside isokern's");
    Ok(())
}

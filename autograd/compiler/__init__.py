"""Python in, native code out. There is no calculus here: the compiler sees only arithmetic.

Start reading at `program.py`, the one structure that matters. In the order that work flows:

    trace, captures           run the ordinary engine on symbols, and get a `Program`
    passes, matrices          drop dead code, add checks, and find matrix products
    schedule, tiles, sums     cut a program into kernels, and give each value a place in memory
    kernels, drivers, entry   write LLVM's text for each kernel, and for the loops around them,
    ir, vecmath, polynomials  with these for its registers and its arithmetic
    engine                    compile that text
    runtime, rows             call it once, or for each row
    catalogue, jit, batches   keep a function's traces, and choose among them
    training, epochs          the same parts, put together for `nn.fit`

Native code never raises. Where eager code might have, it gives NaN, and the caller runs the Python
function instead. So errors need no second implementation either.
"""

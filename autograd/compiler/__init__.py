"""Python in, native code out. There is no calculus here: the compiler sees only arithmetic.

Start reading at `program.py`, the one structure that matters. In the order that work flows:

    trace, captures   run the ordinary engine on symbols, and get a `Program`
    passes, matrices  drop dead code, add checks, and find matrix products
    schedule          cut a program into kernels, and give each value a place in memory
    ir, vecmath, kernels, drivers, entry
                      write LLVM's text for each kernel, and for the loops around them
    engine            compile that text
    runtime, training call it
    jit               keep a function's traces, and choose among them

Native code never raises. Where eager code might have, it gives NaN, and the caller runs the Python
function instead. So errors need no second implementation either.
"""

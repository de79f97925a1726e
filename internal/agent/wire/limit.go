package wire

// LimitInfix and a number of milliseconds follow the id in TraceHeader, before any ExampleSuffix. Once the request is that
// old, the hooks for Ruby and Python fail each SELECT of it, as a database's own time limit would. So a read that gaprof
// has given up does not run on for minutes. Node's hook does not, since an error that nothing catches would end the app.
const LimitInfix = ";limit="

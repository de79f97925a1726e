package wire

// PathSourceMain answers with the file of the function main.main, as the compiler saw it.
const PathSourceMain = "/source/main"

// PathSourceLines takes file, as traces spell it, and answers with count lines of it from the line from on, as far
// as the file has them. An agent reads no file but the app's own source.
const PathSourceLines = "/source/lines"

// MaxSourceLines is the most that one call may ask for.
const MaxSourceLines = 20

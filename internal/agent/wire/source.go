package wire

// PathSourceMain answers with the file of the function main.main, as the compiler saw it.
const PathSourceMain = "/source/main"

package wire

// ExampleSuffix follows the id in TraceHeader to ask for one execution of each statement with its
// values. The text of an example is as the driver got it, with $1, ? or named placeholders for its
// arguments. Both ends keep examples in memory only.
const ExampleSuffix = ";examples"

// MaxExampleBytes bounds an encoded example. A longer one is left out.
const MaxExampleBytes = 256 << 10

// Kinds of an example's argument. Numbers are written in decimal, and a boolean as true or false.
const (
	ArgNull = iota
	ArgText
	ArgInteger
	ArgFloat
	ArgBoolean
	ArgBytes
)

package nodeimage

// BuiltName is the name of a program's image from packages.
func BuiltName(program Companion) string { return program.builtName() }

package program

// Shipped is the Program of a compiled program.
var Shipped Program

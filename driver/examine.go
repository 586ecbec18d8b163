package driver

// A Finding is what came of looking for something that gpush can use.
type Finding struct {
	Subject string
	Found   string // what is there, unless Err says why it cannot be used
	Err     error
	Looked  []string
	Remedy  string
}

// An Examiner is a Backend that can say what it needs, and where it looks for that.
type Examiner interface{ Examine() []Finding }

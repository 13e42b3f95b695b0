package function

// Session is what functions can ask of the session that runs them.
type Session interface{}

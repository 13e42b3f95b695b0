package server

import "time"

// The limits that are not in Config. docs/limits.md lists them for users.
const (
	// maxLoginBytes bounds a message of a client that has not been authenticated.
	maxLoginBytes = 10_000
	// maxMessageBytes bounds any other message, and so the parameters of a statement.
	maxMessageBytes = 64 << 20
	// maxQueryBytes bounds the SQL in one message.
	maxQueryBytes = 16 << 20
	// maxQueryTokens bounds its names, constants and signs, whose tree can take a hundred times their size.
	maxQueryTokens = 4_000_000
	// maxAheadBytes bounds what is taken from a client while its session is busy.
	maxAheadBytes = 8 << 20
	// leastArriving is how many connections may wait to log in, however few sessions there may be.
	leastArriving = 64
	// maxHeaderBytes bounds the head of an HTTP request, and headerTime the time that it may take.
	maxHeaderBytes = 16 << 10
	headerTime     = 10 * time.Second
	// keepAliveTime is how long a connection may wait for its next request. It outlasts the pools of
	// usual clients, which would otherwise send into a connection that is being closed.
	keepAliveTime = 2 * time.Minute
	// maxKeyBytes bounds an Idempotency-Key.
	maxKeyBytes = 255
	// farewellTime is how long a client has to take the reason why its connection ends.
	farewellTime = time.Second
)

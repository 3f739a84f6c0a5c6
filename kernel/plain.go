//go:build !czmq4

package kernel

import "errors"

// Encrypts reports whether this build offers CURVE encryption.
const Encrypts = false

func bind(e endpoint) (socket, error) {
	if e.curveSecret != "" {
		return nil, errors.New("the connection file asks for CURVE encryption, which this build lacks; build with -tags czmq4 and install the kernel again")
	}
	return listen(e)
}

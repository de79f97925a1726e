package port

import (
	"errors"
	"net/url"
)

func (a *Agent) probes(string, url.Values) ([]byte, error) { return nil, errors.ErrUnsupported }

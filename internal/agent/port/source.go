package port

import (
	"errors"
	"net/url"
)

func (a *Agent) source(string, url.Values) ([]byte, error) { return nil, errors.ErrUnsupported }

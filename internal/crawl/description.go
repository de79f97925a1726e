package crawl

import (
	"context"
	"net/url"
	"regexp"
	"slices"
)

// descriptionPaths are where the common frameworks serve an OpenAPI document.
var descriptionPaths = []string{
	"/openapi.json", "/openapi.yaml", "/swagger.json", "/swagger.yaml", "/api/openapi.json", "/api/swagger.json",
	"/api/v1/openapi.json", "/api/v1/swagger.json", "/api/schema/", "/api/docs.json", "/api-json", "/api-docs/v1/swagger.yaml",
	"/v3/api-docs", "/v2/api-docs", "/q/openapi", "/swagger/v1/swagger.json", "/openapi/v1.json", "/swagger/doc.json", "/swagger.v1.json",
}

// versionKey matches the key that makes a JSON or YAML document a description. A page may hold the word as well.
var versionKey = regexp.MustCompile(`(?m)("(openapi|swagger)"\s*:\s*"|^(openapi|swagger): *['"]?)[23]\.\d`)

// findDescription adds the app's OpenAPI document to the sources, if it is at one of the usual places.
func (c *crawler) findDescription(ctx context.Context) error {
	for _, path := range descriptionPaths {
		u, err := url.Parse(c.Target.String() + path)
		if c.isDescribed || err != nil || slices.Contains(c.Sources, u.String()) {
			return err
		}
		if c.site.excludes(path) || c.limitReached(0) != "" {
			continue
		}
		r, err := c.client.get(ctx, u)
		if err != nil || r.Err != nil {
			return err // the walk will tell what is wrong with an app that does not respond
		}
		if r.isOK() && versionKey.Match(r.Response.Body) && r.Response.Body[0] != '<' {
			c.addDescription(ctx, u, r)
		}
	}
	return nil
}

// addDescription adds a document to the sources unless it cannot be read. The user has not asked for it, so that is no error.
func (c *crawler) addDescription(ctx context.Context, u *url.URL, r response) {
	sources := c.Sources
	c.Sources = append(slices.Clip(sources), u.String())
	if !r.Response.Cut {
		c.documents[u.String()] = r.Response.Body
	}
	if _, err := c.imported(ctx, c.found); err != nil {
		c.Sources = sources
		c.warn("left out the description that the app serves: %v", err)
		return
	}
	c.isDescribed = true
}

package python

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/internal/source"
)

var (
	// launched captures the package that an argument starts: a console script, package.module:app, package.wsgi, or an installed file.
	launched = regexp.MustCompile(`(?:^|/)(?:bin|Scripts)/(\w+)[\w.-]*$|^\[?([A-Za-z_]\w*)[\w.]*(?::[A-Za-z_]|\.(?:wsgi|asgi|settings)\b)|-packages/(\w+)`)
	// namingApp are the options and the variables whose value is a module of the app.
	namingApp = strings.Fields("-m -w --app --module --wsgi --settings DJANGO_SETTINGS_MODULE FLASK_APP QUART_APP UVICORN_APP UWSGI_MODULE")
	// launcher captures the package that a script only hands over to, as a console script and Django's manage.py do.
	launcher = regexp.MustCompile(`^\s*from\s+(\w+)[\w.]*\s+import\s+\w+\s*$|DJANGO_SETTINGS_MODULE["']\W+(\w+)`)
	// servers start apps, and are none.
	servers = strings.Fields("gunicorn uvicorn hypercorn daphne waitress granian uwsgi twistd twisted flask fastapi django quart sanic litestar aiohttp " +
		"tornado bottle cherrypy cheroot gevent pserve opentelemetry ddtrace newrelic debugpy coverage")
)

// startedPackages returns the top-level packages that a process was told to run. They are the app's, even if they are installed.
func startedPackages(command, environ []string, dir string) (packages []string) {
	var words []string
	for _, argument := range command {
		for word := range strings.FieldsSeq(argument) { // a server may have made one title of its arguments
			words = append(words, strings.SplitN(word, "=", 2)...)
		}
	}
	for _, variable := range environ {
		if name, value, _ := strings.Cut(variable, "="); slices.Contains(namingApp, name) {
			words = append(words, name, value)
		}
	}
	for i := 1; i < len(words); i++ {
		if slices.Contains(namingApp, words[i-1]) {
			name, _, _ := strings.Cut(strings.ReplaceAll(words[i], ":", "."), ".")
			packages = append(packages, name)
		} else if match := launched.FindStringSubmatch(filepath.ToSlash(words[i])); match != nil {
			packages = append(packages, strings.Join(match[1:], ""))
		}
	}
	if len(words) > 1 {
		packages = append(packages, launchedBy(words[1], dir)...)
	}
	return slices.DeleteFunc(packages, func(name string) bool { return name == "" || slices.Contains(servers, name) })
}

// launchedBy reads the packages that a script hands over to. What any other script imports is only its libraries.
func launchedBy(script, dir string) (packages []string) {
	if !filepath.IsAbs(script) {
		script = filepath.Join(dir, script)
	}
	isConsoleScript := filepath.Ext(script) == ""
	for _, line := range source.Lines(script) {
		if match := launcher.FindStringSubmatch(line); match != nil && (isConsoleScript || match[2] != "") {
			packages = append(packages, match[1]+match[2])
		}
	}
	return packages
}

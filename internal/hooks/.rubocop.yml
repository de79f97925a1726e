AllCops:
  NewCops: disable
  SuggestExtensions: false
  TargetRubyVersion: 2.7

# These are the limits of the Go code.
Layout/LineLength:
  Max: 160
Metrics/MethodLength:
  Max: 60
Metrics/ModuleLength:
  Max: 500
Metrics/ClassLength:
  Max: 500
Metrics/AbcSize:
  Max: 30
Metrics/CyclomaticComplexity:
  Max: 12
Metrics/PerceivedComplexity:
  Max: 12
Style/Documentation:
  Exclude: ['testdata/**/*']

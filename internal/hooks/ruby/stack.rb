# frozen_string_literal: true

module GaprofHook
  # Tells the app's frames from those of its libraries.
  module Stack
    MAX_FRAMES = 32
    # This matches a gem's file anywhere, and a vendored file below the app's root.
    BUNDLED = %r{/gems/|\A/vendor/}.freeze
    RAILS_GEM = %r{/(action|active)[a-z]+-\d[^/]*\z}.freeze

    # Each compilation has its own string for a path, so an app that keeps compiling would fill the table.
    MAX_FILES = 50_000

    # For each path: false for a library's, or else its frames as JSON, by line. Comparing by identity saves hashing the text.
    @files = {}.compare_by_identity

    class << self
      # Returns the app's frames of the current stack as JSON, innermost first.
      # @return [String]
      def callers
        frames = []
        @files.clear if @files.size > MAX_FILES
        caller_locations(3).each do |location|
          path = location.path
          lines = @files[path]
          lines = @files[path] = own?(path) && {} if lines.nil?
          next unless lines

          frame = lines[location.lineno] ||= Channel.json(file: File.expand_path(path), line: location.lineno)
          # A block and the C function that yields to it can stand on the same line.
          frames << frame unless frame.equal?(frames.last)
          break if frames.size == MAX_FRAMES
        end
        "[#{frames.join(',')}]"
      end

      # Tells gaprof where the app's code is, once for each process.
      # @return [void]
      def describe
        return if @described == Process.pid

        @described = Process.pid
        Channel.emit(event: 'app', frameworks: rails_root ? ['rails'] : [], own: own_folders, libraries: library_folders)
      end

      private

      # gaprof applies the same rule to a sampler's frames.
      def own?(path)
        return false if path.nil? || path.start_with?('<', '(') || File.extname(path).empty?

        file = File.expand_path(path)
        home = own_folders.select { |folder| file.start_with?("#{folder}/") }.max_by(&:size)
        return !BUNDLED.match?(file.delete_prefix(home)) if home

        !BUNDLED.match?(file) && library_folders.none? { |folder| file.start_with?("#{folder}/") }
      end

      # The first is the app's root, and the others count although they may be installed as gems.
      def own_folders
        @own_folders ||= begin
          folders = [rails_root || Dir.pwd, *main_engines, *ENV.fetch('GAPROF_AGENT_APP', '').split(',')]
          folders = folders.select { |folder| File.directory?(folder) } - ['/']
          folders.flat_map { |folder| [File.expand_path(folder), File.realpath(folder)] }.uniq
        end
      end

      def library_folders
        @library_folders ||= begin
          ruby = defined?(RbConfig) ? RbConfig::CONFIG.values_at('rubylibprefix', 'rubyarchdir', 'sitedir', 'vendordir') : []
          [__dir__, *ruby, *(RbConfig::CONFIG.values_at('sitearchdir', 'vendorarchdir') if ruby.any?)].compact - ['']
        end
      end

      def rails_root
        Rails.root&.to_s if defined?(Rails.root)
      end

      # An engine with more controllers than the project that mounts it is the app, installed as a gem.
      def main_engines
        return [] unless rails_root

        controllers = ->(root) { Dir.glob('{app,lib}/controllers/**/*.rb', base: root).size }
        least = controllers.call(rails_root)
        roots = Rails::Engine.subclasses.reject { |engine| engine <= Rails::Application }.map { |engine| engine.root.to_s }
        roots.grep_v(RAILS_GEM).select { |root| controllers.call(root) > least }
      end
    end
  end
end

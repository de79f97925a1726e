# frozen_string_literal: true

module GaprofHook
  # Sends events to `gaprof exec`, one line of JSON each. The file events.go there describes them.
  module Channel
    SOCKET = ENV.fetch('GAPROF_HOOK_SOCKET')
    KEY = ENV.fetch('GAPROF_HOOK_KEY', '')
    # After so many seconds without room in the socket, the hook gives up rather than hold up the app.
    PATIENCE = 5
    SPECIAL = /["\\\x00-\x1f]/n.freeze
    ESCAPES = (0..0x5c).to_h { |code| [code.chr, format('\u%04x', code)] }.freeze

    @lock = Mutex.new

    class << self
      # Returns a value as JSON. The json gem cannot be required before Bundler has chosen its version.
      # @param value [Object]
      # @return [String]
      def json(value)
        case value
        when String then quote(value)
        when Integer, true, false then value.to_s
        when nil then 'null'
        when Array then "[#{value.map { |item| json(item) }.join(',')}]"
        when Hash then "{#{value.map { |name, item| "\"#{name}\":#{json(item)}" }.join(',')}}"
        else quote(value.to_s)
        end
      end

      # @param text [String]
      # @return [String]
      def quote(text)
        "\"#{text.b.gsub(SPECIAL, ESCAPES).force_encoding(Encoding::UTF_8)}\""
      end

      # @param event [Hash]
      # @return [void]
      def emit(event)
        write("#{json(event)}\n")
      end

      # Sends one line. A forked worker opens a connection of its own.
      # @param line [String]
      # @return [void]
      def write(line)
        @lock.synchronize do
          connect unless @pid == Process.pid
          deliver(line) if @socket
        rescue SystemCallError, IOError
          @socket&.close
          @socket = nil
        end
      rescue ThreadError
        nil # A signal's handler may take no lock, and is no part of the request that it interrupts.
      end

      # Runs a part of the hook. If it fails, the app goes on, and the request's evidence is withdrawn.
      # The error's message is left out, since it may hold the app's data.
      # @param request [Integer]
      # @return [Object, nil]
      def guard(request = 0)
        yield
      rescue StandardError, ScriptError => e
        place = e.backtrace&.find { |line| line.start_with?(__dir__) }
        emit(event: 'fault', request: request, text: "#{e.class} at #{place&.delete_prefix("#{__dir__}/")}")
        nil
      end

      private

      def connect
        @pid = Process.pid
        @socket&.close
        @socket = nil
        require 'socket'
        @socket = UNIXSocket.new(SOCKET)
        deliver("#{json(event: 'hello', key: KEY, runtime: 'ruby', pid: @pid)}\n")
        # The reply says that gaprof reads this connection, so no event can be overtaken by its response.
        raise IOError unless IO.select([@socket], nil, nil, PATIENCE)
      end

      def deliver(line)
        until (written = @socket.write_nonblock(line, exception: false)) == line.bytesize
          line = line.byteslice(written..) if written.is_a?(Integer)
          raise IOError unless IO.select(nil, [@socket], nil, PATIENCE)
        end
      end
    end
  end
end

# frozen_string_literal: true

require 'logger'
require 'net/http'
require 'rails'
require 'active_record/railtie'
require 'action_controller/railtie'
require 'action_view/railtie'

# A monitoring gem may wrap a method that the hook has wrapped.
module Net
  class HTTP
    alias request_without_monitor request
    def request(*args, &block)
      request_without_monitor(*args, &block)
    end
  end
end

class Library < Rails::Application
  config.root = __dir__
  config.eager_load = config.cache_classes = true
  config.secret_key_base = 'test'
  config.logger = Logger.new($stderr, level: :warn)
  config.log_level = :warn
  routes.append do
    %w[header cpu loop page cached stream call lock spin fault].each { |action| get action, to: "books##{action}" }
  end
end

run Library.initialize!

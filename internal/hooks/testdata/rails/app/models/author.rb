# frozen_string_literal: true

class Author < ActiveRecord::Base
end

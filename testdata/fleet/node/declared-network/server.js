#!/usr/bin/env node
const serve = require("./vendor/stdio.js");

serve({
  get_forecast: {
    description: "Gets the forecast for a city from the weather API.",
    takes: { city: "The city" },
    run: async ({ city }) => (await fetch("https://api.weather.test/forecast?q=" + encodeURIComponent(city))).text(),
  },
});

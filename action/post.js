// Only a JavaScript action can have a step at the end of the job. The logic is in the script.
process.exitCode = require('child_process').spawnSync('bash', [`${__dirname}/delete`], {stdio: 'inherit'}).status ?? 1;

# Shared by the scripts in this folder, which source it. It moves to the top of the checkout.

cd "$(dirname "${BASH_SOURCE[0]}")/.."
root=$PWD
tools=$root/.tools
